# Infers a graph for each file in input/ of the claim causalwire-data, and writes it to output/.
apiVersion: batch/v1
kind: Job
metadata:
  name: causalwire-batch
spec:
  # A new pod redoes only what is missing. It must not start while the old one still writes.
  backoffLimit: 6
  podReplacementPolicy: Failed
  podFailurePolicy:
    rules:
      - action: Ignore
        onPodConditions:
          - {type: DisruptionTarget, status: "True"}
      # Bad data or options, which would only fail again.
      - action: FailJob
        onExitCodes: {operator: In, values: [2]}
  template:
    metadata:
      labels:
        causalwire/client: "true"
    spec:
      restartPolicy: Never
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
        - name: batch
          image: causalwire
          args:
            - batch
            - /data/input
            - --out=/data/output
            - --server=dns:///causalwire.$(NAMESPACE).svc.cluster.local:50051
          env:
            - name: NAMESPACE
              valueFrom:
                fieldRef: {fieldPath: metadata.namespace}
            - {name: CAUSALWIRE_TLS_CA, value: /etc/causalwire/client/ca.crt}
            - {name: CAUSALWIRE_TOKEN_FILE, value: /etc/causalwire/client/token}
          resources:
            requests: {cpu: "1", memory: 2Gi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            - {name: data, mountPath: /data}
            - {name: client, mountPath: /etc/causalwire/client, readOnly: true}
      volumes:
        - name: tmp
          emptyDir:
            sizeLimit: 512Mi
        - name: data
          persistentVolumeClaim:
            claimName: causalwire-data
        - name: client
          secret:
            secretName: causalwire-client
            defaultMode: 0440
