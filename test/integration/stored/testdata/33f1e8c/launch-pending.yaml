# A NodeClaim whose launch the provider has accepted, with no providerID yet.
apiVersion: karpenter.sh/v1
kind: NodeClaim
metadata:
  annotations:
    slipway.sh/launch-intent: '{"uid":"e9907599-6b9e-438b-b836-565a97374efd","attempt":1,"at":"2026-12-29T23:58:27Z"}'
  finalizers:
  - karpenter.sh/termination
  generation: 1
  name: pending
  uid: e9907599-6b9e-438b-b836-565a97374efd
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
    observedGeneration: 1
    reason: AwaitingReconciliation
    status: Unknown
    type: Initialized
  - lastTransitionTime: "2026-12-29T23:58:25Z"
    message: the provider has accepted the launch, and has no providerID for it yet
    observedGeneration: 1
    reason: LaunchPending
    status: Unknown
    type: Launched
  - lastTransitionTime: "2026-12-29T23:58:25Z"
    message: no node can join before the instance is launched
    observedGeneration: 1
    reason: NodeNotFound
    status: Unknown
    type: Registered
  - lastTransitionTime: "2026-12-29T23:58:25Z"
    message: Initialized=Unknown, Launched=Unknown, Registered=Unknown
    observedGeneration: 1
    reason: ReconcilingDependents
    status: Unknown
    type: Ready
