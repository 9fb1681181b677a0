# Needs the Prometheus Operator, and prometheus-adapter with the rule in adapter-values.yaml.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../base
  - ../../../monitoring
  - pod-monitor.yaml
  - prometheus-rule.yaml
patches:
  - path: autoscaler.yaml
# Point this at the image that you built and pushed, with newName and newTag.
images:
  - name: causalwire
    newTag: 0.2.0
