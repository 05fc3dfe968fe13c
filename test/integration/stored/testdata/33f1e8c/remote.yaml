# An initialized node of the remote provider.
apiVersion: slipway.sh/v1alpha1
kind: RemoteNodeClass
metadata:
  generation: 1
  name: default
  uid: 6db3dbe8-e94c-49e0-a060-c48082e5265f
spec:
  parameters:
    image: debian-13
    network: storage
    note: größe=1
---
apiVersion: karpenter.sh/v1
kind: NodeClaim
metadata:
  annotations:
    slipway.sh/parameters-hash: c4c87bb349392a8850f7538538f475e7
  finalizers:
  - karpenter.sh/termination
  generation: 1
  labels:
    karpenter.sh/capacity-type: on-demand
    kubernetes.io/arch: amd64
    kubernetes.io/os: linux
    node.kubernetes.io/instance-type: small
    slipway.sh/remotenodeclass: default
    topology.kubernetes.io/zone: rack-1
  name: remote-1
  uid: d333d3e0-ba30-4f6d-a07f-079fcfe0f1bc
spec:
  expireAfter: Never
  nodeClassRef:
    group: slipway.sh
    kind: RemoteNodeClass
    name: default
  requirements: []
  resources: {}
status:
  allocatable:
    cpu: 1900m
    memory: 4Gi
    pods: "110"
  capacity:
    cpu: "2"
    memory: 4Gi
    pods: "110"
  conditions:
  - lastTransitionTime: "2026-12-29T23:58:30Z"
    message: ""
    observedGeneration: 1
    reason: Launched
    status: "True"
    type: Launched
  - lastTransitionTime: "2026-12-29T23:58:30Z"
    message: ""
    observedGeneration: 1
    reason: Registered
    status: "True"
    type: Registered
  - lastTransitionTime: "2026-12-29T23:58:30Z"
    message: ""
    observedGeneration: 1
    reason: Initialized
    status: "True"
    type: Initialized
  - lastTransitionTime: "2026-12-29T23:58:30Z"
    message: ""
    observedGeneration: 1
    reason: Ready
    status: "True"
    type: Ready
  imageID: debian-13
  nodeName: remote-1
  providerID: fleet://rack-1/d333d3e0-ba30-4f6d-a07f-079fcfe0f1bc
---
apiVersion: v1
kind: Node
metadata:
  annotations:
    slipway.sh/parameters-hash: c4c87bb349392a8850f7538538f475e7
  finalizers:
  - karpenter.sh/termination
  labels:
    karpenter.sh/capacity-type: on-demand
    karpenter.sh/initialized: "true"
    karpenter.sh/registered: "true"
    kubernetes.io/arch: amd64
    kubernetes.io/os: linux
    node.kubernetes.io/instance-type: small
    slipway.sh/remotenodeclass: default
    topology.kubernetes.io/zone: rack-1
  name: remote-1
  ownerReferences:
  - apiVersion: karpenter.sh/v1
    blockOwnerDeletion: true
    kind: NodeClaim
    name: remote-1
    uid: d333d3e0-ba30-4f6d-a07f-079fcfe0f1bc
  uid: 010aa35b-4ad4-4466-b2b6-3610a4c5becc
spec:
  providerID: fleet://rack-1/d333d3e0-ba30-4f6d-a07f-079fcfe0f1bc
status:
  conditions:
  - status: "True"
    type: Ready
