# Written by hand, and read back from the API server. The first object has every field set, even where
# no controller would set them together. What follows it has defaults and other allowed values.
apiVersion: slipway.sh/v1alpha1
kind: ReadinessGate
metadata:
  generation: 1
  name: gpu
  uid: 2aa53151-0c45-42fd-9cd6-70dcfa68674d
spec:
  mode: Continuous
  nodeSelector:
    matchExpressions:
    - key: example.com/rack
      operator: In
      values:
      - a
      - b
    - key: example.com/tier
      operator: NotIn
      values:
      - test
    - key: example.com/managed
      operator: Exists
    - key: example.com/retired
      operator: DoesNotExist
    matchLabels:
      example.com/pool: gpu
  owner: team-gpu
  periodSeconds: 20
  probes:
  - failureThreshold: 4
    successThreshold: 2
    timeoutSeconds: 5
    unixSocket:
      path: /run/gpu/driver.sock
  - failureThreshold: 3
    successThreshold: 1
    tcp:
      host: NodeIP
      port: 9400
    timeoutSeconds: 1
  - failureThreshold: 3
    http:
      host: ::1
      path: /healthz
      port: 9401
      scheme: HTTPS
    successThreshold: 1
    timeoutSeconds: 1
  - failureThreshold: 3
    http:
      host: 127.0.0.1
      path: /
      port: 9402
      scheme: HTTP
    successThreshold: 1
    timeoutSeconds: 1
  - failureThreshold: 3
    grpc:
      host: 127.0.0.1
      port: 9403
      service: driver
    successThreshold: 1
    timeoutSeconds: 1
  - failureThreshold: 3
    file:
      path: /run/gpu/ready
    successThreshold: 1
    timeoutSeconds: 1
  - failureThreshold: 3
    pod:
      namespace: gpu-system
      selector:
        matchExpressions:
        - key: example.com/rack
          operator: In
          values:
          - a
          - b
        - key: example.com/tier
          operator: NotIn
          values:
          - test
        - key: example.com/managed
          operator: Exists
        - key: example.com/retired
          operator: DoesNotExist
        matchLabels:
          example.com/pool: gpu
    successThreshold: 1
    timeoutSeconds: 1
  - failureThreshold: 3
    nodeCondition:
      status: "False"
      type: NetworkUnavailable
    successThreshold: 1
    timeoutSeconds: 1
  - failureThreshold: 3
    nodeCondition:
      status: "True"
      type: Ready
    successThreshold: 1
    timeoutSeconds: 1
  - csiDriver:
      name: disk.example.com
      requireCount: false
    failureThreshold: 3
    successThreshold: 1
    timeoutSeconds: 1
  - allocatable:
      minimum: 8
      resource: example.com/gpu
    failureThreshold: 3
    successThreshold: 1
    timeoutSeconds: 1
  taint:
    key: readiness.k8s.io/gpu
    value: pending
status:
  observedGeneration: 1
  open: 7
  shut: 2
  shutNodes:
  - message: the driver does not answer
    name: gpu-7
    reason: ProbeFailed
    withheldBy: FleetLimit
  withheld: 1
---
apiVersion: slipway.sh/v1alpha1
kind: ReadinessGate
metadata:
  generation: 1
  name: defaults
  uid: 85345739-3af0-4645-9973-ba6beb2c8f5c
spec:
  mode: OncePerBoot
  owner: team-network
  periodSeconds: 10
  probes:
  - csiDriver:
      name: disk.example.com
      requireCount: true
    failureThreshold: 3
    successThreshold: 1
    timeoutSeconds: 1
  - allocatable:
      minimum: 1
      resource: example.com/gpu
    failureThreshold: 3
    successThreshold: 1
    timeoutSeconds: 1
  taint:
    key: example.com/cni
