# KEDA reads each inbox's backlog (turnstream_backlog_events) from the gateway's status, so scaling
# needs no Prometheus. `targetValue` is waiting events for each replica. A replica beyond the
# number of partitions would have nothing to do.
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: gateway
spec:
  secretTargetRef:
    - {parameter: token, name: turnstream, key: TURNSTREAM_TOKEN}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: emotion
spec:
  scaleTargetRef: {name: emotion}
  minReplicaCount: 2
  maxReplicaCount: 16
  triggers:
    - type: metrics-api
      authenticationRef: {name: gateway}
      metadata:
        url: http://gateway.turnstream.svc:8400/v1/status
        authMode: bearer
        valueLocation: backlog.turns
        targetValue: "200"
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: skills
spec:
  scaleTargetRef: {name: skills}
  minReplicaCount: 2
  maxReplicaCount: 16
  triggers:
    - type: metrics-api
      authenticationRef: {name: gateway}
      metadata:
        url: http://gateway.turnstream.svc:8400/v1/status
        authMode: bearer
        valueLocation: backlog.queries
        targetValue: "20"
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: intent
spec:
  scaleTargetRef: {name: intent}
  minReplicaCount: 2
  maxReplicaCount: 16
  triggers:
    - type: metrics-api
      authenticationRef: {name: gateway}
      metadata:
        url: http://gateway.turnstream.svc:8400/v1/status
        authMode: bearer
        valueLocation: backlog.intents
        targetValue: "50"
