# A NodeClaim whose Node was removed by force.
apiVersion: karpenter.sh/v1
kind: NodeClaim
metadata:
  annotations:
    slipway.sh/rejoin-timeout: 12m
  finalizers:
  - karpenter.sh/termination
  generation: 1
  labels:
    karpenter.sh/capacity-type: spot
    node.kubernetes.io/instance-type: small
    topology.kubernetes.io/zone: zone-a
  name: node-missing
  uid: 8f080c03-7c0d-46bd-9248-15396ef9703d
spec:
  expireAfter: Never
  nodeClassRef:
    group: slipway.sh
    kind: RemoteNodeClass
    name: default
  requirements: []
  resources: {}
status:
  conditions:
  - lastTransitionTime: "2026-12-29T23:58:27Z"
    message: ""
    observedGeneration: 1
    reason: Launched
    status: "True"
    type: Launched
  - lastTransitionTime: "2026-12-29T23:58:27Z"
    message: ""
    observedGeneration: 1
    reason: Registered
    status: "True"
    type: Registered
  - lastTransitionTime: "2026-12-29T23:58:27Z"
    message: ""
    observedGeneration: 1
    reason: Initialized
    status: "True"
    type: Initialized
  - lastTransitionTime: "2026-12-30T00:58:27Z"
    message: node node-missing is gone, and no other has providerID cloud://instance-cptlpkzk;
      restarting the kubelet makes it join again
    observedGeneration: 1
    reason: NodeNotFound
    status: "True"
    type: slipway.sh/NodeMissing
  - lastTransitionTime: "2026-12-29T23:58:27Z"
    message: ""
    observedGeneration: 1
    reason: Ready
    status: "True"
    type: Ready
  nodeName: node-missing
  providerID: cloud://instance-cptlpkzk
