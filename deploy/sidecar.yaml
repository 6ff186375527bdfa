# An agent with hived beside it, for Kubernetes 1.29 or later. See docs/deploy.md.
# Replace the two images. Each replica has a store of its own, and shares no memories with the others.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: agent
spec:
  serviceName: agent
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: agent
  template:
    metadata:
      labels:
        app.kubernetes.io/name: agent
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        # Otherwise every mount would open the store and owner.key to the group.
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault

      initContainers:
        # An init container that always restarts is a sidecar: it is ready before the agent starts, and stops after it.
        - name: hived
          restartPolicy: Always
          image: registry.example.com/hived:0.1.0 # built from Dockerfile
          # Loopback is shared within the pod and closed to the rest of the cluster, so no key crosses a network.
          args: [serve, --grpc, "127.0.0.1:7420", --http, "127.0.0.1:7421"]
          env:
            # The volume's root belongs to root. A directory below it is the daemon's own to keep private.
            - name: HIVED_DATA_DIR
              value: /data/hived
            # By default there is a thread for each core of the CPU limit, and without a limit for each of the node's.
            - name: HIVED_THREADS
              value: "2"
            - name: HIVED_WORKING_SET_MIB
              value: "2048"
          # The kubelet sends httpGet probes to the pod's address, where nothing listens. These run inside the container.
          startupProbe:
            exec:
              command: [curl, -fsS, "http://127.0.0.1:7421/readyz"]
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 300
          readinessProbe:
            exec:
              command: [curl, -fsS, "http://127.0.0.1:7421/readyz"]
            timeoutSeconds: 5
          livenessProbe:
            exec:
              command: [curl, -fsS, "http://127.0.0.1:7421/healthz"]
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests:
              cpu: "2"
              memory: 4Gi
            limits:
              memory: 6Gi
          securityContext:
            runAsUser: 10001
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: memories
              mountPath: /data

      containers:
        # It gets a contributor's key, and no access to the volume that holds the operator's.
        - name: agent
          image: registry.example.com/agent:latest
          env:
            - name: HIVED_GRPC
              value: 127.0.0.1:7420
            - name: HIVED_URL
              value: http://127.0.0.1:7421
            - name: HIVED_API_KEY
              valueFrom:
                secretKeyRef:
                  name: hived-agent-key
                  key: api-key
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]

  volumeClaimTemplates:
    - metadata:
        name: memories
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 20Gi
