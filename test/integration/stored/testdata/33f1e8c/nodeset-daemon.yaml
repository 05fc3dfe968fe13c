# A NodeSet in DaemonSet mode, with its one pod.
apiVersion: v1
kind: Node
metadata:
  name: gpu-7
  uid: 92273066-49ad-4ca6-84e4-ffe77f772a68
status:
  conditions:
  - status: "True"
    type: Ready
---
apiVersion: slipway.sh/v1alpha1
kind: NodeSet
metadata:
  generation: 1
  name: w
  namespace: monitoring
  uid: a348f7d6-204f-47ea-b5fb-2af878c89eb3
spec:
  replicas: 1
  revisionHistoryLimit: 10
  scalingMode: DaemonSet
  selector:
    matchLabels:
      app: w
  template:
    metadata:
      labels:
        app: w
    spec:
      containers:
      - image: registry.example/worker:1
        name: main
        resources: {}
status:
  availableReplicas: 1
  conditions:
  - lastTransitionTime: "2026-12-29T23:59:02Z"
    message: ""
    observedGeneration: 1
    reason: Ready
    status: "True"
    type: Ready
  desired: 1
  observedGeneration: 1
  readyReplicas: 1
  replicas: 1
  selector: app=w
  updateRevision: w-4e71a55772
  updatedReplicas: 1
---
apiVersion: apps/v1
data:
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
  name: w-4e71a55772
  namespace: monitoring
  ownerReferences:
  - apiVersion: slipway.sh/v1alpha1
    blockOwnerDeletion: true
    controller: true
    kind: NodeSet
    name: w
    uid: a348f7d6-204f-47ea-b5fb-2af878c89eb3
  uid: ecce3b4e-f8bf-42c2-973d-bce9ef7e36e2
revision: 1
---
apiVersion: v1
kind: Pod
metadata:
  generation: 1
  labels:
    app: w
    controller-revision-hash: w-4e71a55772
    slipway.sh/nodeset: w
  name: w-4ffd5816b9
  namespace: monitoring
  ownerReferences:
  - apiVersion: slipway.sh/v1alpha1
    blockOwnerDeletion: true
    controller: true
    kind: NodeSet
    name: w
    uid: a348f7d6-204f-47ea-b5fb-2af878c89eb3
  uid: 40dfb27e-8bc5-479b-8833-967cf54d3645
spec:
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms:
        - matchFields:
          - key: metadata.name
            operator: In
            values:
            - gpu-7
  containers:
  - image: registry.example/worker:1
    imagePullPolicy: IfNotPresent
    name: main
    resources: {}
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
  dnsPolicy: ClusterFirst
  enableServiceLinks: true
  hostname: gpu-7
  nodeName: gpu-7
  preemptionPolicy: PreemptLowerPriority
  priority: 0
  restartPolicy: Always
  schedulerName: default-scheduler
  securityContext: {}
  terminationGracePeriodSeconds: 30
  tolerations:
  - effect: NoExecute
    key: node.kubernetes.io/not-ready
    operator: Exists
  - effect: NoExecute
    key: node.kubernetes.io/unreachable
    operator: Exists
  - effect: NoSchedule
    key: node.kubernetes.io/disk-pressure
    operator: Exists
  - effect: NoSchedule
    key: node.kubernetes.io/memory-pressure
    operator: Exists
  - effect: NoSchedule
    key: node.kubernetes.io/pid-pressure
    operator: Exists
  - effect: NoSchedule
    key: node.kubernetes.io/unschedulable
    operator: Exists
status:
  conditions:
  - lastProbeTime: null
    lastTransitionTime: "2026-12-29T23:59:02Z"
    status: "True"
    type: Ready
  phase: Running
  qosClass: BestEffort
  startTime: "2026-12-29T23:59:02Z"
