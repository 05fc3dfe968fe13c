# A NodeClaim whose controller ended while the provider's Create was under way.
apiVersion: karpenter.sh/v1
kind: NodeClaim
metadata:
  annotations:
    slipway.sh/launch-intent: '{"uid":"4e82b14f-ca0d-45f6-9094-ed67395a4cbe","attempt":1,"at":"2026-12-29T23:58:27Z"}'
  finalizers:
  - karpenter.sh/termination
  generation: 1
  name: launching
  uid: 4e82b14f-ca0d-45f6-9094-ed67395a4cbe
spec:
  expireAfter: Never
  nodeClassRef:
    group: slipway.sh
    kind: RemoteNodeClass
    name: default
  requirements: []
  resources: {}
