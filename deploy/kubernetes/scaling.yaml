# KEDA reads the gateway's status, so scaling needs no Prometheus. It takes the largest number of
# replicas that any trigger asks for. A replica beyond the number of partitions would be idle.
#
# - backlog: `targetValue` is waiting events for each replica.
# - pressure: replicas that have lately refused or degraded requests, which keeps a backlog short.
#   When all of them have, a target of 0.5 doubles them.
# - cpu: keeps them once the other two are back at zero. It needs the metrics server.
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
    - type: metrics-api
      authenticationRef: {name: gateway}
      metadata:
        url: http://gateway.turnstream.svc:8400/v1/status
        authMode: bearer
        valueLocation: pressure.queries
        targetValue: "0.5"
    - type: cpu
      metricType: AverageValue
      metadata: {value: 700m}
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
    - type: metrics-api
      authenticationRef: {name: gateway}
      metadata:
        url: http://gateway.turnstream.svc:8400/v1/status
        authMode: bearer
        valueLocation: pressure.intents
        targetValue: "0.5"
    - type: cpu
      metricType: AverageValue
      metadata: {value: 700m}
