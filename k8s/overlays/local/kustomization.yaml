# A trial on kind or minikube: one small replica, with no TLS and no token.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: causalwire-local
resources:
  - namespace.yaml
  - ../../base
patches:
  - path: deployment.yaml
  - patch: |
      {$patch: delete, apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: causalwire}}
images:
  - name: causalwire
    newTag: 0.2.0
