# A NodePool whose breaker is open, after three nodes in a row missed the initialization deadline.
# The second claim's deletion was allowed and then failed. The third claim is kept.
apiVersion: slipway.sh/v1alpha1
kind: RemoteNodeClass
metadata:
  generation: 2
  name: default
  uid: 8a3f22a1-8bbd-4955-acc8-7311bc6ec84a
spec:
  parameters:
    image: debian-13
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  annotations:
    slipway.sh/breaker: '{"config":{"pool":1,"class":2},"blocker":"startup taint example.com/cni:NoSchedule
      has not been removed","since":"2026-12-30T00:59:28Z","allowed":["c26b834c-94be-476a-8c9f-42fc1c923dd8","ef01f481-df34-47f7-8609-b81ce4251691"],"nextTrial":"2026-12-30T02:59:28Z","closed":"2026-12-30T00:29:28Z"}'
    slipway.sh/initialization-timeout: 30m
    slipway.sh/launch-timeout: 24h
    slipway.sh/registration-timeout: 1h30m
    slipway.sh/rejoin-timeout: Never
  generation: 1
  name: gpu
  uid: 3aec5ae0-192a-4984-9bd3-1a5a4123a8fd
spec:
  disruption:
    budgets:
    - nodes: 10%
    consolidateAfter: Never
    consolidationPolicy: WhenEmptyOrUnderutilized
  template:
    metadata: {}
    spec:
      expireAfter: Never
      nodeClassRef:
        group: slipway.sh
        kind: RemoteNodeClass
        name: default
      requirements: []
status:
  conditions:
  - lastTransitionTime: "2026-12-29T23:58:26Z"
    message: object is awaiting reconciliation
    observedGeneration: 1
    reason: AwaitingReconciliation
    status: Unknown
    type: ValidationSucceeded
  - lastTransitionTime: "2026-12-29T23:58:26Z"
    message: object is awaiting reconciliation
    observedGeneration: 1
    reason: AwaitingReconciliation
    status: Unknown
    type: NodeClassReady
  - lastTransitionTime: "2026-12-29T23:59:28Z"
    message: ""
    observedGeneration: 1
    reason: NodeRegistrationHealthy
    status: "True"
    type: NodeRegistrationHealthy
  - lastTransitionTime: "2026-12-29T23:58:26Z"
    message: ValidationSucceeded=Unknown, NodeClassReady=Unknown
    observedGeneration: 1
    reason: ReconcilingDependents
    status: Unknown
    type: Ready
  - lastTransitionTime: "2026-12-30T01:59:28Z"
    message: '3 nodes in a row missed the initialization deadline on: startup taint
      example.com/cni:NoSchedule has not been removed. Stuck nodes are kept for debugging,
      but for a trial each hour. This ends when a node initializes, or the nodepool
      or its nodeclass changes'
    observedGeneration: 1
    reason: RepeatedInitializationTimeouts
    status: "True"
    type: slipway.sh/BreakerOpen
  nodes: 0
---
apiVersion: karpenter.sh/v1
kind: NodeClaim
metadata:
  finalizers:
  - karpenter.sh/termination
  generation: 1
  labels:
    karpenter.sh/capacity-type: spot
    karpenter.sh/nodepool: gpu
    node.kubernetes.io/instance-type: small
    topology.kubernetes.io/zone: zone-a
  name: second-miss
  ownerReferences:
  - apiVersion: karpenter.sh/v1
    kind: NodePool
    name: gpu
    uid: 3aec5ae0-192a-4984-9bd3-1a5a4123a8fd
  uid: ef01f481-df34-47f7-8609-b81ce4251691
spec:
  expireAfter: Never
  nodeClassRef:
    group: slipway.sh
    kind: RemoteNodeClass
    name: default
  requirements: []
  resources: {}
  startupTaints:
  - effect: NoSchedule
    key: example.com/cni
status:
  conditions:
  - lastTransitionTime: "2026-12-29T23:58:27Z"
    message: 'node second-miss: startup taint example.com/cni:NoSchedule has not been
      removed'
    observedGeneration: 1
    reason: StartupTaintsExist
    status: Unknown
    type: Initialized
  - lastTransitionTime: "2026-12-30T00:59:28Z"
    message: ""
    observedGeneration: 1
    reason: Launched
    status: "True"
    type: Launched
  - lastTransitionTime: "2026-12-30T00:59:28Z"
    message: ""
    observedGeneration: 1
    reason: Registered
    status: "True"
    type: Registered
  - lastTransitionTime: "2026-12-29T23:58:27Z"
    message: Initialized=Unknown
    observedGeneration: 1
    reason: ReconcilingDependents
    status: Unknown
    type: Ready
  nodeName: second-miss
  providerID: cloud://instance-tb85mth6
---
apiVersion: v1
kind: Node
metadata:
  finalizers:
  - karpenter.sh/termination
  labels:
    karpenter.sh/capacity-type: spot
    karpenter.sh/nodepool: gpu
    karpenter.sh/registered: "true"
    node.kubernetes.io/instance-type: small
    topology.kubernetes.io/zone: zone-a
  name: second-miss
  ownerReferences:
  - apiVersion: karpenter.sh/v1
    blockOwnerDeletion: true
    kind: NodeClaim
    name: second-miss
    uid: ef01f481-df34-47f7-8609-b81ce4251691
  uid: 0713cab9-fea5-4715-85bc-3356511a6cb3
spec:
  providerID: cloud://instance-tb85mth6
  taints:
  - effect: NoSchedule
    key: example.com/cni
status:
  conditions:
  - status: "True"
    type: Ready
---
apiVersion: karpenter.sh/v1
kind: NodeClaim
metadata:
  finalizers:
  - karpenter.sh/termination
  generation: 1
  labels:
    karpenter.sh/capacity-type: spot
    karpenter.sh/nodepool: gpu
    node.kubernetes.io/instance-type: small
    topology.kubernetes.io/zone: zone-a
  name: third-miss
  ownerReferences:
  - apiVersion: karpenter.sh/v1
    kind: NodePool
    name: gpu
    uid: 3aec5ae0-192a-4984-9bd3-1a5a4123a8fd
  uid: 8a0e2aa3-5e77-4c2c-a0f7-0f2c486b3978
spec:
  expireAfter: Never
  nodeClassRef:
    group: slipway.sh
    kind: RemoteNodeClass
    name: default
  requirements: []
  resources: {}
  startupTaints:
  - effect: NoSchedule
    key: example.com/cni
status:
  conditions:
  - lastTransitionTime: "2026-12-29T23:58:27Z"
    message: 'node third-miss: startup taint example.com/cni:NoSchedule has not been
      removed'
    observedGeneration: 1
    reason: StartupTaintsExist
    status: Unknown
    type: Initialized
  - lastTransitionTime: "2026-12-30T01:29:28Z"
    message: ""
    observedGeneration: 1
    reason: Launched
    status: "True"
    type: Launched
  - lastTransitionTime: "2026-12-30T01:29:28Z"
    message: ""
    observedGeneration: 1
    reason: Registered
    status: "True"
    type: Registered
  - lastTransitionTime: "2026-12-29T23:58:27Z"
    message: Initialized=Unknown
    observedGeneration: 1
    reason: ReconcilingDependents
    status: Unknown
    type: Ready
  nodeName: third-miss
  providerID: cloud://instance-tv2m4drt
---
apiVersion: v1
kind: Node
metadata:
  finalizers:
  - karpenter.sh/termination
  labels:
    karpenter.sh/capacity-type: spot
    karpenter.sh/nodepool: gpu
    karpenter.sh/registered: "true"
    node.kubernetes.io/instance-type: small
    topology.kubernetes.io/zone: zone-a
  name: third-miss
  ownerReferences:
  - apiVersion: karpenter.sh/v1
    blockOwnerDeletion: true
    kind: NodeClaim
    name: third-miss
    uid: 8a0e2aa3-5e77-4c2c-a0f7-0f2c486b3978
  uid: 2fcaa7a9-1c47-4f70-bc21-72ada958b67d
spec:
  providerID: cloud://instance-tv2m4drt
  taints:
  - effect: NoSchedule
    key: example.com/cni
status:
  conditions:
  - status: "True"
    type: Ready
