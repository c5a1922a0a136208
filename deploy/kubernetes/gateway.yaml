apiVersion: apps/v1
kind: Deployment
metadata:
  name: gateway
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: turnstream, app.kubernetes.io/component: gateway}
  template:
    metadata:
      labels: {app.kubernetes.io/name: turnstream, app.kubernetes.io/component: gateway}
    spec:
      containers:
        - name: turnstream
          args: [gateway]
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {cpu: "1", memory: 1Gi}
          # It must reach Redis once. Later it stays in the Service through an outage, in which
          # it still answers intents and hooks.
          startupProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            timeoutSeconds: 6
            failureThreshold: 150
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          lifecycle:
            # Requests keep arriving until every node has seen the pod leave the Service.
            preStop:
              exec: {command: [sleep, "5"]}
---
apiVersion: v1
kind: Service
metadata:
  name: gateway
spec:
  selector: {app.kubernetes.io/name: turnstream, app.kubernetes.io/component: gateway}
  ports:
    - {name: http, port: 8400, targetPort: http}
