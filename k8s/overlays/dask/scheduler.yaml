apiVersion: apps/v1
kind: Deployment
metadata:
  name: causalwire-dask-scheduler
spec:
  replicas: 1
  # Two schedulers at once would split the workers between them.
  strategy:
    type: Recreate
  selector:
    matchLabels:
      app.kubernetes.io/name: causalwire-dask
      app.kubernetes.io/component: scheduler
  template:
    metadata:
      labels:
        app.kubernetes.io/name: causalwire-dask
        app.kubernetes.io/component: scheduler
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: scheduler
          image: causalwire
          command: [dask]
          args: [scheduler, --port=8786, --no-dashboard, "--dashboard-address=0.0.0.0:8787"]
          ports:
            - {name: dask, containerPort: 8786}
          resources:
            requests: {cpu: "1", memory: 4Gi}
            limits: {memory: 4Gi}
          startupProbe:
            httpGet: {path: /health, port: 8787}
            periodSeconds: 2
            failureThreshold: 150
          # Patient, since computing and compiling can delay the answer.
          livenessProbe:
            httpGet: {path: /health, port: 8787}
            periodSeconds: 30
            timeoutSeconds: 20
            failureThreshold: 10
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: tmp
          emptyDir:
            sizeLimit: 512Mi
---
apiVersion: v1
kind: Service
metadata:
  name: causalwire-dask-scheduler
spec:
  selector:
    app.kubernetes.io/name: causalwire-dask
    app.kubernetes.io/component: scheduler
  ports:
    - {name: dask, port: 8786, targetPort: dask}
