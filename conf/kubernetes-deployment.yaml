# Trimpot inside a cluster, after kubernetes-rbac.yaml and in the same namespace.
# Replace registry.example.org/trimpot:0.1.0, twice, with an image built from the Dockerfile.
apiVersion: v1
kind: ConfigMap
metadata:
  name: trimpot
data:
  trimpot.yaml: |
    listen: 0.0.0.0:8080
    allowInsecure: true # plain HTTP within the cluster; an Ingress or a port-forward encrypts the rest
    publicUrl: http://trimpot:8080 # for trials in other namespaces, http://trimpot.NAMESPACE.svc:8080
    runner: kubernetes
    kubernetes:
      sidecarImage: registry.example.org/trimpot:0.1.0
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: trimpot
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 20Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: trimpot
spec:
  selector: {app.kubernetes.io/name: trimpot}
  ports:
    - {name: http, port: 8080}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: trimpot
spec:
  replicas: 1 # one process owns a data folder
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: trimpot}
  template:
    metadata:
      labels: {app.kubernetes.io/name: trimpot}
    spec:
      serviceAccountName: trimpot
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: trimpot
          image: registry.example.org/trimpot:0.1.0
          args: [serve, --config, /etc/trimpot/trimpot.yaml, --data, /var/lib/trimpot/data]
          ports:
            - {name: http, containerPort: 8080}
          readinessProbe:
            httpGet: {path: /healthz, port: http}
          resources:
            requests: {cpu: 100m, memory: 128Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/trimpot}
            - {name: data, mountPath: /var/lib/trimpot}
      volumes:
        - name: config
          configMap: {name: trimpot}
        - name: data
          persistentVolumeClaim: {claimName: trimpot}
