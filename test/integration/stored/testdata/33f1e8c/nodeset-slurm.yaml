# A NodeSet that was scaled in from three pods to two, which left a gap in its ordinals. Both pods run a job.
# Pod w-2 is to be replaced, so Slurm drains it, with the reason in slurm-drain-reason.txt.
apiVersion: v1
kind: Node
metadata:
  name: gpu-7
  uid: 44fae1c0-b1d6-4ffc-834f-ddb205c97291
status:
  conditions:
  - status: "True"
    type: Ready
---
apiVersion: slipway.sh/v1alpha1
kind: NodeSet
metadata:
  finalizers:
  - slipway.sh/nodeset
  generation: 2
  name: w
  namespace: hpc
  uid: bfaa3417-b77c-4587-9724-19148585d488
spec:
  persistentVolumeClaimRetentionPolicy:
    whenDeleted: Delete
    whenScaled: Delete
  replicas: 2
  revisionHistoryLimit: 10
  scalingMode: StatefulSet
  selector:
    matchLabels:
      app: w
  serviceName: slurmd
  slurm:
    tokenSecret:
      name: token
    url: http://slurmrestd.example:6820
    version: v0.0.42
  template:
    metadata:
      labels:
        app: w
    spec:
      containers:
      - image: registry.example/worker:1
        name: main
        resources: {}
  volumeClaimTemplates:
  - metadata:
      name: spool
    spec:
      accessModes:
      - ReadWriteOnce
      resources:
        requests:
          storage: 1Gi
    status: {}
status:
  availableReplicas: 2
  conditions:
  - lastTransitionTime: "2026-12-30T00:00:01Z"
    message: 'pod w-2 is to leave (Replacement): Slurm node w-2 runs job 2 ("train"
      of ml, until 2026-12-30T06:00:01Z)'
    observedGeneration: 2
    reason: Draining
    status: "False"
    type: Ready
  - lastTransitionTime: "2026-12-29T23:59:01Z"
    message: ""
    observedGeneration: 2
    reason: SlurmReachable
    status: "True"
    type: SlurmReachable
  desired: 2
  drains:
  - cause: Replacement
    jobCount: 1
    jobs:
    - endTime: "2026-12-30T06:00:01Z"
      id: 2
      name: train
      user: ml
    pod: w-2
    since: "2026-12-30T00:00:01Z"
    slurmNode: w-2
    waitsFor: Jobs
  observedGeneration: 2
  ordinals: 0,2
  readyReplicas: 2
  replicas: 2
  selector: app=w
  slurm:
    allocated: 2
    down: 0
    drained: 0
    idle: 0
  updateRevision: w-e9e9d5adea
  updatedReplicas: 2
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  generation: 1
  labels:
    slipway.sh/nodeset: w
    slipway.sh/shielded-by: w
  name: w-shield
  namespace: hpc
  ownerReferences:
  - apiVersion: slipway.sh/v1alpha1
    blockOwnerDeletion: true
    controller: true
    kind: NodeSet
    name: w
    uid: bfaa3417-b77c-4587-9724-19148585d488
  uid: cd730a25-c097-4cb1-8682-76fbf36c37b2
spec:
  minAvailable: 2147483647
  selector:
    matchLabels:
      slipway.sh/shielded-by: w
status:
  currentHealthy: 0
  desiredHealthy: 0
  disruptionsAllowed: 0
  expectedPods: 0
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  finalizers:
  - kubernetes.io/pvc-protection
  labels:
    apps.kubernetes.io/pod-index: "0"
    slipway.sh/nodeset: w
  name: spool-w-0
  namespace: hpc
  ownerReferences:
  - apiVersion: slipway.sh/v1alpha1
    kind: NodeSet
    name: w
    uid: bfaa3417-b77c-4587-9724-19148585d488
  uid: 100067db-81cc-41dd-8343-f618310e6b77
spec:
  accessModes:
  - ReadWriteOnce
  resources:
    requests:
      storage: 1Gi
  volumeMode: Filesystem
status:
  phase: Pending
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  finalizers:
  - kubernetes.io/pvc-protection
  labels:
    apps.kubernetes.io/pod-index: "2"
    slipway.sh/nodeset: w
  name: spool-w-2
  namespace: hpc
  ownerReferences:
  - apiVersion: slipway.sh/v1alpha1
    kind: NodeSet
    name: w
    uid: bfaa3417-b77c-4587-9724-19148585d488
  uid: 841b15fb-e7fc-4e80-8673-1b7924a7f186
spec:
  accessModes:
  - ReadWriteOnce
  resources:
    requests:
      storage: 1Gi
  volumeMode: Filesystem
status:
  phase: Pending
---
apiVersion: apps/v1
data:
  claims:
  - spool
  serviceName: slurmd
  template:
    metadata:
      labels:
        app: w
    spec:
      containers:
      - image: registry.example/worker:1
        name: main
        resources: {}
kind: ControllerRevision
metadata:
  labels:
    slipway.sh/nodeset: w
  name: w-e9e9d5adea
  namespace: hpc
  ownerReferences:
  - apiVersion: slipway.sh/v1alpha1
    blockOwnerDeletion: true
    controller: true
    kind: NodeSet
    name: w
    uid: bfaa3417-b77c-4587-9724-19148585d488
  uid: f3ea5eb8-ea93-46e1-954d-f9a62f70d87e
revision: 1
---
apiVersion: v1
kind: Pod
metadata:
  annotations:
    slipway.sh/skip-drain: "true"
  generation: 1
  labels:
    app: w
    apps.kubernetes.io/pod-index: "0"
    controller-revision-hash: w-e9e9d5adea
    slipway.sh/nodeset: w
    slipway.sh/shielded-by: w
  name: w-0
  namespace: hpc
  ownerReferences:
  - apiVersion: slipway.sh/v1alpha1
    blockOwnerDeletion: true
    controller: true
    kind: NodeSet
    name: w
    uid: bfaa3417-b77c-4587-9724-19148585d488
  uid: 2c3ce7e8-a1c0-4dc9-85d3-b6d88af16ef8
spec:
  containers:
  - image: registry.example/worker:1
    imagePullPolicy: IfNotPresent
    name: main
    resources: {}
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
  dnsPolicy: ClusterFirst
  enableServiceLinks: true
  hostname: w-0
  nodeName: gpu-7
  preemptionPolicy: PreemptLowerPriority
  priority: 0
  restartPolicy: Always
  schedulerName: default-scheduler
  securityContext: {}
  subdomain: slurmd
  terminationGracePeriodSeconds: 30
  tolerations:
  - effect: NoExecute
    key: node.kubernetes.io/not-ready
    operator: Exists
    tolerationSeconds: 300
  - effect: NoExecute
    key: node.kubernetes.io/unreachable
    operator: Exists
    tolerationSeconds: 300
  volumes:
  - name: spool
    persistentVolumeClaim:
      claimName: spool-w-0
status:
  conditions:
  - lastProbeTime: null
    lastTransitionTime: "2026-12-29T23:59:01Z"
    status: "True"
    type: Ready
  phase: Running
  qosClass: BestEffort
  startTime: "2026-12-29T23:59:01Z"
---
apiVersion: v1
kind: Pod
metadata:
  annotations:
    slipway.sh/replace: "true"
    slipway.sh/slurm-drain: '{"pod":"w-2","slurmNode":"w-2","cause":"Replacement","since":"2026-12-30T00:00:01Z","waitsFor":"Jobs","jobCount":1,"jobs":[{"id":2,"name":"train","user":"ml","endTime":"2026-12-30T06:00:01Z"}]}'
  generation: 1
  labels:
    app: w
    apps.kubernetes.io/pod-index: "2"
    controller-revision-hash: w-e9e9d5adea
    slipway.sh/nodeset: w
    slipway.sh/shielded-by: w
  name: w-2
  namespace: hpc
  ownerReferences:
  - apiVersion: slipway.sh/v1alpha1
    blockOwnerDeletion: true
    controller: true
    kind: NodeSet
    name: w
    uid: bfaa3417-b77c-4587-9724-19148585d488
  uid: e019573c-f55c-4e9a-b91b-aaa3f1dc5d3f
spec:
  containers:
  - image: registry.example/worker:1
    imagePullPolicy: IfNotPresent
    name: main
    resources: {}
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
  dnsPolicy: ClusterFirst
  enableServiceLinks: true
  hostname: w-2
  nodeName: gpu-7
  preemptionPolicy: PreemptLowerPriority
  priority: 0
  restartPolicy: Always
  schedulerName: default-scheduler
  securityContext: {}
  subdomain: slurmd
  terminationGracePeriodSeconds: 30
  tolerations:
  - effect: NoExecute
    key: node.kubernetes.io/not-ready
    operator: Exists
    tolerationSeconds: 300
  - effect: NoExecute
    key: node.kubernetes.io/unreachable
    operator: Exists
    tolerationSeconds: 300
  volumes:
  - name: spool
    persistentVolumeClaim:
      claimName: spool-w-2
status:
  conditions:
  - lastProbeTime: null
    lastTransitionTime: "2026-12-29T23:59:01Z"
    status: "True"
    type: Ready
  phase: Running
  qosClass: BestEffort
  startTime: "2026-12-29T23:59:01Z"
