apiVersion: apps/v1
kind: Deployment
metadata:
  name: causalwire
spec:
  replicas: 1
  template:
    spec:
      containers:
        - name: causalwire
          env:
            - {name: CAUSALWIRE_ALLOW_ANONYMOUS, value: "true"}
            - {name: CAUSALWIRE_TLS_CERT, $patch: delete}
            - {name: CAUSALWIRE_TLS_KEY, $patch: delete}
            - {name: CAUSALWIRE_TOKEN_FILE, $patch: delete}
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            limits: {memory: 2Gi}
          volumeMounts:
            - {mountPath: /etc/causalwire/tls, $patch: delete}
            - {mountPath: /etc/causalwire/tokens, $patch: delete}
      volumes:
        - {name: tls, $patch: delete}
        - {name: tokens, $patch: delete}
