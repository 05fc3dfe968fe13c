# A deleted NodeClaim whose provider fails to end the instance.
apiVersion: karpenter.sh/v1
kind: NodeClaim
metadata:
  deletionGracePeriodSeconds: 0
  deletionTimestamp: "2026-12-29T23:58:26Z"
  finalizers:
  - karpenter.sh/termination
  generation: 2
  labels:
    karpenter.sh/capacity-type: spot
    node.kubernetes.io/instance-type: small
    topology.kubernetes.io/zone: zone-a
  name: deleted
  uid: f6dfcfdd-602b-4c07-a637-7dfc3d67522d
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
  - lastTransitionTime: "2026-12-29T23:58:25Z"
    message: object is awaiting reconciliation
    observedGeneration: 2
    reason: AwaitingReconciliation
    status: Unknown
    type: Initialized
  - lastTransitionTime: "2026-12-29T23:58:25Z"
    message: no node has providerID cloud://instance-dtd9x89q
    observedGeneration: 2
    reason: NodeNotFound
    status: Unknown
    type: Registered
  - lastTransitionTime: "2026-12-29T23:58:27Z"
    message: ""
    observedGeneration: 2
    reason: Launched
    status: "True"
    type: Launched
  - lastTransitionTime: "2026-12-30T00:58:27Z"
    message: 'provider test: terminating the instance of nodeclaim deleted: the cloud
      is down'
    observedGeneration: 2
    reason: ProviderError
    status: "True"
    type: slipway.sh/DeletionWaiting
  - lastTransitionTime: "2026-12-29T23:58:25Z"
    message: Initialized=Unknown, Registered=Unknown
    observedGeneration: 2
    reason: ReconcilingDependents
    status: Unknown
    type: Ready
  providerID: cloud://instance-dtd9x89q
