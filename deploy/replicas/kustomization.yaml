apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [kubernetes.yaml]
configMapGenerator:
  - name: hived-router
    files: [haproxy.cfg]
images:
  - name: hived
    newName: registry.example.com/hived # built from Dockerfile
    newTag: 0.1.0
