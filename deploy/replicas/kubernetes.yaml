# Replicas behind routers, on a PostgreSQL of yours whose URL is in the Secret hived-store. See docs/replicas.md.
# A StatefulSet only for its stable names, by which every router sends an organisation to the same replica.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: hived
spec:
  serviceName: hived-replicas
  replicas: 2 # haproxy.cfg names each
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      app.kubernetes.io/name: hived
  template:
    metadata:
      labels:
        app.kubernetes.io/name: hived
    spec:
      automountServiceAccountToken: false
      # They would set variables such as HIVED_PORT.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: hived
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: hived
          image: hived # the CPU image. With the GPU's, add nvidia.com/gpu to the limits.
          args: [serve, --grpc, "0.0.0.0:7420", --http, "0.0.0.0:7421", --trusted-network]
          env:
            - name: HIVED_STORE
              valueFrom:
                secretKeyRef:
                  name: hived-store
                  key: url
            - name: HIVED_DATA_DIR
              value: /data/hived
            - name: HIVED_THREADS
              value: "2"
            - name: HIVED_WORKING_SET_MIB
              value: "4096"
          ports:
            - { name: grpc, containerPort: 7420 }
            - { name: http, containerPort: 7421 }
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 150
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 2
            timeoutSeconds: 5
          # Not /readyz: a restart would not bring PostgreSQL back.
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests: { cpu: "2", memory: 6Gi }
            limits: { memory: 8Gi }
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
          volumeMounts:
            - { name: indexes, mountPath: /data }
      volumes:
        - name: indexes
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: hived-replicas
spec:
  clusterIP: None
  # The routers check readiness themselves, sooner than DNS could tell them.
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: hived
  ports:
    - { name: grpc, port: 7420 }
    - { name: http, port: 7421 }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: hived
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: hived
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: hived-router
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: hived-router
  template:
    metadata:
      labels:
        app.kubernetes.io/name: hived-router
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 99
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: haproxy
          image: haproxy:3.2
          env:
            - name: NAMESPACE
              valueFrom:
                fieldRef:
                  fieldPath: metadata.namespace
            - name: REPLICA_DOMAIN
              value: .hived-replicas.$(NAMESPACE).svc.cluster.local
          ports:
            - { name: grpc, containerPort: 7420 }
            - { name: http, containerPort: 7421 }
          readinessProbe:
            tcpSocket: { port: grpc }
          resources:
            requests: { cpu: 500m, memory: 256Mi }
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
          volumeMounts:
            - { name: configuration, mountPath: /usr/local/etc/haproxy }
      volumes:
        - name: configuration
          configMap:
            name: hived-router
---
apiVersion: v1
kind: Service
metadata:
  name: hived
spec:
  selector:
    app.kubernetes.io/name: hived-router
  ports:
    - { name: grpc, port: 7420 }
    - { name: http, port: 7421 }
---
# What makes the network a trusted one: only pods with this label can reach the routers or the replicas.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: hived
spec:
  podSelector:
    matchExpressions:
      - { key: app.kubernetes.io/name, operator: In, values: [hived, hived-router] }
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels:
              app.kubernetes.io/name: hived-router
        - namespaceSelector: {}
          podSelector:
            matchLabels:
              hived-client: "true"
