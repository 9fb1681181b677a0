apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: causalwire
spec:
  # Gives job="causalwire", which the alerts expect.
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      app.kubernetes.io/name: causalwire
  podMetricsEndpoints:
    - port: metrics
      interval: 15s
