# Dask runs whatever code it is sent, so only the servers and the cluster itself may reach it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: causalwire-dask
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: causalwire-dask
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector:
            matchExpressions:
              - {key: app.kubernetes.io/name, operator: In, values: [causalwire, causalwire-dask]}
  egress:
    - to:
        - podSelector:
            matchLabels:
              app.kubernetes.io/name: causalwire-dask
    - to:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: kube-system
      ports:
        - {port: 53, protocol: UDP}
        - {port: 53, protocol: TCP}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: causalwire-to-dask
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: causalwire
  policyTypes: [Egress]
  egress:
    - to:
        - podSelector:
            matchLabels:
              app.kubernetes.io/name: causalwire-dask
