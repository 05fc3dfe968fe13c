# Written by hand, and read back from the API server. Every field is set, even where no controller would set them together.
apiVersion: slipway.sh/v1alpha1
kind: RemoteNodeClass
metadata:
  generation: 1
  name: metal
  uid: 468e33c0-69d2-4fa3-ae94-f50a77bb6ed8
spec:
  parameters:
    image: debian-13
    network: storage
status:
  conditions:
  - lastTransitionTime: "2026-12-01T09:00:00Z"
    message: the service lists no instance types for nodeClass=metal
    observedGeneration: 1
    reason: NoInstanceTypes
    status: "False"
    type: Ready
