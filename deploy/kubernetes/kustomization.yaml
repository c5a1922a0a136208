# docs/deployment.md explains these manifests, and the Secret that they need.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: turnstream

resources:
  - gateway.yaml
  - workers.yaml
  - redis.yaml
  - scaling.yaml
  - disruption.yaml

patches:
  - path: every-pod.yaml
    target: {kind: Deployment}

images:
  - name: turnstream
    newName: turnstream
    newTag: 0.2.0

configMapGenerator:
  # Any setting goes here. A change renames the ConfigMap, which restarts the pods.
  - name: settings
    literals:
      - TURNSTREAM_PARTITIONS=16
      - TURNSTREAM_RETENTION_DAYS=30
      - TURNSTREAM_ALLOWED_HOSTS=gateway,gateway.turnstream,gateway.turnstream.svc,gateway.turnstream.svc.cluster.local
