apiVersion: apps/v1
kind: Deployment
metadata:
  name: hookgate
spec:
  # They share one PostgreSQL store, so a write runs once whichever of them gets its retry.
  replicas: 2
  strategy:
    rollingUpdate: { maxUnavailable: 0 }
  selector:
    matchLabels: { app.kubernetes.io/name: hookgate }
  template:
    metadata:
      labels: { app.kubernetes.io/name: hookgate }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # The pause below, 25 s for running calls, and some to spare.
      terminationGracePeriodSeconds: 40
      securityContext:
        runAsNonRoot: true
        fsGroup: 65532
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: hookgate }
      containers:
        - name: hookgate
          image: hookgate
          args: [serve, --log-format, json]
          ports:
            - { name: http, containerPort: 8787 }
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 5
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            # The Service takes a moment to stop sending new calls here.
            preStop:
              sleep: { seconds: 5 }
          resources:
            requests: { cpu: 100m, memory: 64Mi }
            limits: { memory: 1Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            # No subPath: Kubernetes never updates a file that is mounted with one.
            - { name: catalog, mountPath: /etc/hookgate, readOnly: true }
            - { name: secrets, mountPath: /etc/hookgate-secrets, readOnly: true }
            # For outcomes that arrive while PostgreSQL is down. It outlasts the container, but not the pod.
            - { name: state, mountPath: /var/lib/hookgate }
      volumes:
        - name: catalog
          configMap: { name: hookgate }
        - name: secrets
          secret: { secretName: hookgate }
        - name: state
          emptyDir: {}
