apiVersion: apps/v1
kind: Deployment
metadata:
  name: causalwire
spec:
  # No replicas here: the autoscaler owns that number, and each apply would reset it.
  strategy:
    rollingUpdate:
      maxUnavailable: 0
  template:
    spec:
      automountServiceAccountToken: false
      # A Service named causalwire with a cluster IP would inject CAUSALWIRE_PORT=tcp://...
      enableServiceLinks: false
      # The preStop sleep, CAUSALWIRE_GRACE_SECONDS, and time to exit.
      terminationGracePeriodSeconds: 75
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: causalwire
          image: causalwire
          ports:
            - name: grpc
              containerPort: 50051
            - name: metrics
              containerPort: 9090
          env:
            - name: CAUSALWIRE_CORES
              valueFrom:
                resourceFieldRef:
                  resource: requests.cpu
            - name: CAUSALWIRE_GRACE_SECONDS
              value: "60"
            # The default admits tables too large for this memory limit. Raise the two together.
            - name: CAUSALWIRE_MAX_CELLS
              value: "10000000"
          # No CPU limit: the server keeps to its cores, and throttling would delay the probes.
          resources:
            requests:
              cpu: "2"
              memory: 4Gi
            limits:
              memory: 4Gi
          # The server warms its engines before it reports ready, which may take minutes.
          startupProbe:
            grpc:
              port: 50051
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 150
          readinessProbe:
            grpc:
              port: 50051
            periodSeconds: 5
            timeoutSeconds: 3
          # Health checks never queue behind computation, so a busy replica is not restarted.
          livenessProbe:
            grpc:
              port: 50051
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            # Keep serving until the pod has left DNS, since that races with SIGTERM.
            preStop:
              sleep:
                seconds: 10
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            # Holds the image's NUMBA_CACHE_DIR, and the workers' control files.
            - name: tmp
              mountPath: /tmp
      volumes:
        - name: tmp
          emptyDir:
            sizeLimit: 512Mi
