# A web server and its Service.
#
#   task karmada:propagate FILE=config/karmada/web.yaml                      6 replicas on every member
#   task karmada:propagate FILE=config/karmada/web.yaml SCHEDULING=divided   6 in all; run it again for a later member
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: web
spec:
  replicas: 6
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
        - name: web
          image: registry.access.redhat.com/ubi9/httpd-24:latest
          ports:
            - containerPort: 8080
          resources:
            requests: {cpu: 10m, memory: 64Mi}
---
apiVersion: v1
kind: Service
metadata:
  name: web
  namespace: web
spec:
  selector: {app: web}
  ports:
    - {port: 80, targetPort: 8080}
