apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: causalwire
spec:
  maxReplicas: 100
  # The larger demand wins. CPU saturates, and so cannot show how long the queue is.
  metrics:
    - type: Pods
      pods:
        metric:
          name: causalwire_jobs_per_core
        target:
          type: AverageValue
          averageValue: "1"
    - type: Resource
      resource:
        name: cpu
        target:
          type: Utilization
          averageUtilization: 70
  behavior:
    # A new replica warms up, and callers find it within about two minutes. Wait for the effect.
    scaleUp:
      policies:
        - {type: Percent, value: 100, periodSeconds: 180}
    scaleDown:
      stabilizationWindowSeconds: 600
      policies:
        - {type: Percent, value: 25, periodSeconds: 120}
