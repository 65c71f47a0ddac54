apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: hookgate
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: hookgate }
