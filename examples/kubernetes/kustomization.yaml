apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources: [deployment.yaml, service.yaml, disruption-budget.yaml]

images:
  - name: hookgate
    # Where you pushed the image.
    newName: registry.example.com/hookgate
    newTag: 0.1.0

configMapGenerator:
  - name: hookgate
    files: [hookgate.yaml]
    options:
      # The name stays, so the pods reload the catalog and are not replaced.
      disableNameSuffixHash: true
