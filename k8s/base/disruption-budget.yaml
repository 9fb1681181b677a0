apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: causalwire
spec:
  # Rounded up, so that a node can always be drained and a large fleet drains quickly.
  maxUnavailable: 10%
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: causalwire
