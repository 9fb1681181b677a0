apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - job.yaml
# Point this at the image that you built and pushed, with newName and newTag.
images:
  - name: causalwire
    newTag: 0.2.0
