# Written by hand, and read back from the API server. The first object has every field set, even where
# no controller would set them together. What follows it has defaults and other allowed values.
apiVersion: slipway.sh/v1alpha1
kind: NodeSet
metadata:
  finalizers:
  - slipway.sh/nodeset
  generation: 1
  name: workers
  namespace: hpc
  uid: edec34ab-b48d-47ed-a227-a6e1ad43feb2
spec:
  minReadySeconds: 15
  persistentVolumeClaimRetentionPolicy:
    whenDeleted: Retain
    whenScaled: Delete
  replicas: 6
  revisionHistoryLimit: 3
  scalingMode: StatefulSet
  selector:
    matchExpressions:
    - key: tier
      operator: In
      values:
      - batch
    matchLabels:
      app: slurmd
  serviceName: slurmd
  slurm:
    caSecret:
      key: bundle.pem
      name: slurm-ca
    tokenSecret:
      key: jwt
      name: slurm
    url: https://slurmrestd.example:6820
    version: v0.0.43
  template:
    metadata:
      annotations:
        example.com/note: kept
      finalizers:
      - example.com/audit
      labels:
        app: slurmd
        tier: batch
    spec:
      containers:
      - env:
        - name: POD
          valueFrom:
            fieldRef:
              fieldPath: metadata.name
        image: registry.example/slurmd:24.11
        name: slurmd
        ports:
        - containerPort: 6818
          protocol: TCP
        resources:
          limits:
            example.com/gpu: "8"
            memory: 64Gi
        volumeMounts:
        - mountPath: /var/spool/slurmd
          name: spool
      nodeSelector:
        example.com/pool: gpu
      tolerations:
      - effect: NoSchedule
        key: example.com/gpu
        operator: Exists
  updateStrategy:
    rollingUpdate:
      maxUnavailable: 20%
    type: RollingUpdate
  volumeClaimTemplates:
  - metadata:
      annotations:
        example.com/note: kept
      labels:
        tier: batch
      name: spool
    spec:
      accessModes:
      - ReadWriteOnce
      resources:
        requests:
          storage: 10Gi
      storageClassName: fast
status:
  availableReplicas: 4
  conditions:
  - lastTransitionTime: "2026-12-01T09:00:00Z"
    message: pod workers-4 waits for 2 jobs
    observedGeneration: 1
    reason: Draining
    status: "False"
    type: Ready
  desired: 6
  drains:
  - cause: ScaleIn
    jobCount: 2
    jobs:
    - endTime: "2026-12-01T09:30:00Z"
      id: 42
      name: train
      user: ml
    pod: workers-4
    since: "2026-12-01T09:01:00Z"
    slurmNode: workers-4
    waitsFor: Jobs
  observedGeneration: 1
  ordinals: 0-3,5,7
  readyReplicas: 5
  replicas: 7
  selector: app=slurmd,tier in (batch)
  slurm:
    allocated: 2
    down: 3
    drained: 4
    idle: 1
  updateRevision: workers-0123456789
  updatedReplicas: 3
---
apiVersion: slipway.sh/v1alpha1
kind: NodeSet
metadata:
  generation: 1
  name: on-delete
  namespace: hpc
  uid: 550f0633-5637-4d2d-9718-cde12d75a7c1
spec:
  persistentVolumeClaimRetentionPolicy:
    whenDeleted: Delete
    whenScaled: Retain
  replicas: 1
  revisionHistoryLimit: 10
  scalingMode: StatefulSet
  selector:
    matchLabels:
      app: login
  template:
    metadata:
      labels:
        app: login
    spec:
      containers:
      - image: registry.example/login:1
        name: login
  updateStrategy:
    rollingUpdate:
      maxUnavailable: 2
    type: OnDelete
