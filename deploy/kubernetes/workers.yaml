# KEDA sets the number of replicas. Each starts as many threads as its CPU limit has whole cores.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: emotion
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: turnstream, app.kubernetes.io/component: emotion}
  template:
    metadata:
      labels: {app.kubernetes.io/name: turnstream, app.kubernetes.io/component: emotion}
    spec:
      containers:
        - name: turnstream
          args: [worker, emotion]
          resources:
            requests: {cpu: "1", memory: 512Mi}
            limits: {cpu: "1", memory: 2Gi}
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          volumeMounts:
            - {name: models, mountPath: /var/lib/turnstream/models}
      # It may download further models, so it gets a folder that can be written.
      initContainers:
        - name: copy-models
          image: turnstream
          command: [cp, -R, /var/lib/turnstream/models/., /models]
          resources:
            requests: {cpu: 100m, memory: 64Mi}
            limits: {cpu: "1", memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: models, mountPath: /models}
      volumes:
        - {name: models, emptyDir: {}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: skills
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: turnstream, app.kubernetes.io/component: skills}
  template:
    metadata:
      labels: {app.kubernetes.io/name: turnstream, app.kubernetes.io/component: skills}
    spec:
      containers:
        - name: turnstream
          args: [worker, skills]
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {cpu: "1", memory: 2Gi}
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: intent
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: turnstream, app.kubernetes.io/component: intent}
  template:
    metadata:
      labels: {app.kubernetes.io/name: turnstream, app.kubernetes.io/component: intent}
    spec:
      containers:
        - name: turnstream
          args: [worker, intent]
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {cpu: "1", memory: 1Gi}
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
---
# It idles until the Secret names a webhook or an OTLP endpoint. It is not scaled by its backlog,
# since more replicas would not help a receiver that is down.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: relay
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: turnstream, app.kubernetes.io/component: relay}
  template:
    metadata:
      labels: {app.kubernetes.io/name: turnstream, app.kubernetes.io/component: relay}
    spec:
      containers:
        - name: turnstream
          args: [worker, relay]
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {cpu: "1", memory: 512Mi}
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
