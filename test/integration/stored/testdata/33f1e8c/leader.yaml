# The labels in which the leading controller publishes its settings.
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata:
  labels:
    slipway.sh/initialization-timeout: 45m0s
    slipway.sh/launch-timeout: 7m0s
    slipway.sh/lifecycle: "true"
    slipway.sh/node-lease-name: node-NODE
    slipway.sh/node-lease-namespace: medik8s-leases
    slipway.sh/registration-timeout: 1h30m0s
    slipway.sh/strict-resources: "true"
    slipway.sh/watchdog: "true"
  name: slipway-controller
  namespace: slipway
  uid: 77da768e-afb3-479c-bb32-060c8d4e646d
spec: {}
