apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: gateway
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: turnstream, app.kubernetes.io/component: gateway}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: emotion
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: turnstream, app.kubernetes.io/component: emotion}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: skills
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: turnstream, app.kubernetes.io/component: skills}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: intent
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: turnstream, app.kubernetes.io/component: intent}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: relay
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: turnstream, app.kubernetes.io/component: relay}
