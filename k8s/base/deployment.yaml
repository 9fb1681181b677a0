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
      terminationGracePeriodSeconds: 80
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile:
          type: RuntimeDefault
      # Preferences, so that a small cluster or a lost zone still runs every replica.
      topologySpreadConstraints:
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: causalwire
          matchLabelKeys: [pod-template-hash]
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: causalwire
          matchLabelKeys: [pod-template-hash]
      containers:
        - name: causalwire
          image: causalwire
          args: [serve]
          ports:
            - name: grpc
              containerPort: 50051
            - name: health
              containerPort: 50052
            - name: metrics
              containerPort: 9090
          env:
            - name: CAUSALWIRE_CORES
              valueFrom:
                resourceFieldRef:
                  resource: requests.cpu
            - name: CAUSALWIRE_MEMORY_MIB
              valueFrom:
                resourceFieldRef:
                  resource: limits.memory
                  divisor: 1Mi
            - name: CAUSALWIRE_GRACE_SECONDS
              value: "60"
            # Probes cannot speak TLS.
            - name: CAUSALWIRE_HEALTH_PORT
              value: "50052"
            - name: CAUSALWIRE_TLS_CERT
              value: /etc/causalwire/tls/tls.crt
            - name: CAUSALWIRE_TLS_KEY
              value: /etc/causalwire/tls/tls.key
            - name: CAUSALWIRE_TOKEN_FILE
              value: /etc/causalwire/tokens/tokens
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
              port: 50052
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 150
          readinessProbe:
            grpc:
              port: 50052
            periodSeconds: 5
            timeoutSeconds: 3
          # Health checks never queue behind computation, so a busy replica is not restarted.
          livenessProbe:
            grpc:
              port: 50052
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
            # Whole directories: a subPath would not follow a rotated Secret.
            - name: tls
              mountPath: /etc/causalwire/tls
              readOnly: true
            - name: tokens
              mountPath: /etc/causalwire/tokens
              readOnly: true
      volumes:
        # The pods wait until you create these two Secrets. See docs/deployment.md.
        - name: tls
          secret:
            secretName: causalwire-tls
            defaultMode: 0440
        - name: tokens
          secret:
            secretName: causalwire-tokens
            defaultMode: 0440
        - name: tmp
          emptyDir:
            sizeLimit: 512Mi
