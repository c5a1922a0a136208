# Merged into the gateway's Deployment and into each worker's.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: every-pod
spec:
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  template:
    metadata:
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8400"
    spec:
      # A Service named turnstream would otherwise set TURNSTREAM_PORT and unknown settings.
      enableServiceLinks: false
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: turnstream}
          matchLabelKeys: [app.kubernetes.io/component]
      containers:
        - name: turnstream
          image: turnstream
          envFrom:
            - configMapRef: {name: settings}
            - secretRef: {name: turnstream}
          ports:
            - {name: http, containerPort: 8400}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tmp, emptyDir: {}}
