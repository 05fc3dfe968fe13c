# Not captured from a cluster. It has the fields that the first release lacked.
apiVersion: slipway.sh/v1alpha1
kind: ReadinessGate
metadata:
  generation: 1
  name: holding
  uid: 6b0f6f0c-3c1e-4d0b-9a55-1f6f3f0f7d21
spec:
  holdPods:
    timeout: 15m0s
  mode: OncePerBoot
  owner: team-network
  periodSeconds: 10
  probes:
  - failureThreshold: 3
    successThreshold: 1
    timeoutSeconds: 1
    unixSocket:
      path: /run/cni/ready.sock
  taint:
    key: example.com/cni
status:
  holdPods:
    holding: 2
    nodes:
    - message: the container runtime has no NRI socket
      name: old-7
      reason: NoNRI
    notHeld: 1
    released: 3
  observedGeneration: 1
  open: 7
  shut: 2
  stranded: 1
  warning: pods are not held on node old-7
  withheld: 0
