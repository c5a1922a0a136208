# One durable Redis. To use your own, or a Cluster, take this file out of kustomization.yaml.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: redis
spec:
  serviceName: redis
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: turnstream, app.kubernetes.io/component: redis}
  template:
    metadata:
      labels: {app.kubernetes.io/name: turnstream, app.kubernetes.io/component: redis}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        runAsGroup: 999
        fsGroup: 999
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: redis
          image: redis:7.4
          args:
            - redis-server
            - --appendonly
            - "yes"
            - --appendfsync
            - always
            # With the preamble, a rewrite would copy erased text that still lies in a stream's node.
            - --aof-use-rdb-preamble
            - "no"
            - --save
            - ""
            - --maxmemory
            - 1gb
            - --maxmemory-policy
            - noeviction
            - --requirepass
            - $(REDISCLI_AUTH)
          env:
            - name: REDISCLI_AUTH
              valueFrom:
                secretKeyRef: {name: turnstream, key: REDIS_PASSWORD}
          ports:
            - {name: redis, containerPort: 6379}
          # Twice maxmemory, since rewriting the append-only file forks the process.
          resources:
            requests: {cpu: 500m, memory: 2Gi}
            limits: {memory: 2Gi}
          readinessProbe:
            exec: {command: [sh, -c, redis-cli ping | grep -q PONG]}
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            tcpSocket: {port: redis}
            failureThreshold: 6
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 8Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: redis
spec:
  clusterIP: None
  selector: {app.kubernetes.io/name: turnstream, app.kubernetes.io/component: redis}
  ports:
    - {name: redis, port: 6379}
