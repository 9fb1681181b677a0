# Probes come from the pod's own node, which no policy blocks.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: causalwire
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: causalwire
  policyTypes: [Ingress, Egress]
  ingress:
    # Labelled pods of this namespace, and labelled pods of labelled namespaces.
    - from:
        - podSelector:
            matchLabels:
              causalwire/client: "true"
        - namespaceSelector:
            matchLabels:
              causalwire/client: "true"
          podSelector:
            matchLabels:
              causalwire/client: "true"
      ports:
        - port: 50051
    - from:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: monitoring
      ports:
        - port: 9090
  egress:
    - to:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: kube-system
      ports:
        - {port: 53, protocol: UDP}
        - {port: 53, protocol: TCP}
