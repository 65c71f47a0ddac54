apiVersion: v1
kind: Service
metadata:
  name: hookgate
spec:
  selector: { app.kubernetes.io/name: hookgate }
  ports:
    - { name: http, port: 8787, targetPort: http }
