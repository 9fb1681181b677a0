apiVersion: apps/v1
kind: Deployment
metadata:
  name: causalwire-dask-worker
spec:
  # One core each, since separate processes do not compete for Python's lock.
  replicas: 8
  selector:
    matchLabels:
      app.kubernetes.io/name: causalwire-dask
      app.kubernetes.io/component: worker
  template:
    metadata:
      labels:
        app.kubernetes.io/name: causalwire-dask
        app.kubernetes.io/component: worker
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
        - name: worker
          image: causalwire
          command: [dask]
          args:
            - worker
            - tcp://causalwire-dask-scheduler:8786
            # Kubernetes restarts a worker that dies.
            - --no-nanny
            - --nthreads=$(CORES)
            - --memory-limit=$(MEMORY_BYTES)
            - --no-dashboard
            - --dashboard-address=0.0.0.0:8787
          env:
            - name: CORES
              valueFrom:
                resourceFieldRef: {resource: requests.cpu}
            - name: MEMORY_BYTES
              valueFrom:
                resourceFieldRef: {resource: limits.memory}
            # These would start a thread for every core of the node.
            - {name: OPENBLAS_NUM_THREADS, value: "1"}
            - {name: OMP_NUM_THREADS, value: "1"}
            - {name: NUMBA_NUM_THREADS, value: "1"}
          resources:
            requests: {cpu: "1", memory: 2Gi}
            limits: {memory: 2Gi}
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
            sizeLimit: 8Gi
