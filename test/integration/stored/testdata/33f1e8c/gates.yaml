# Two gates, a Node in each state of a gate, and the list of taints that the agents may lift.
apiVersion: slipway.sh/v1alpha1
kind: ReadinessGate
metadata:
  generation: 1
  name: cni
  uid: a7919f9f-7e8f-4774-ac39-189a50f4f600
spec:
  mode: OncePerBoot
  nodeSelector:
    matchLabels:
      example.com/gate: cni
  owner: team-cni
  periodSeconds: 10
  probes:
  - failureThreshold: 3
    file:
      path: /run/cni
    successThreshold: 1
    timeoutSeconds: 1
  taint:
    key: readiness.k8s.io/cni
status:
  observedGeneration: 1
  open: 1
  shut: 3
  shutNodes:
  - message: the gate was open, and the agent's pod on this node is gone or no longer
      Ready
    name: agent-gone
    reason: AgentGone
  - message: 'file /run/cni: not mounted in the agent; add its directory to the chart''s
      agent.hostPaths; the owner is team-cni'
    name: not-yet-open
    reason: NotYetOpen
  - message: 'file /run/cni: not mounted in the agent; add its directory to the chart''s
      agent.hostPaths; the owner is team-cni'
    name: rebooted
    reason: Rebooted
  withheld: 0
---
apiVersion: slipway.sh/v1alpha1
kind: ReadinessGate
metadata:
  generation: 1
  name: gpu
  uid: e8cb0808-ac90-4de8-8c37-fad23a0ecd94
spec:
  mode: Continuous
  nodeSelector:
    matchLabels:
      example.com/gate: gpu
  owner: team-gpu
  periodSeconds: 1
  probes:
  - failureThreshold: 1
    file:
      path: /run/gpu
    successThreshold: 1
    timeoutSeconds: 1
  taint:
    key: readiness.k8s.io/gpu
    value: failing
status:
  observedGeneration: 1
  open: 0
  shut: 1
  shutNodes:
  - message: 'file /run/gpu: not mounted in the agent; add its directory to the chart''s
      agent.hostPaths; the owner is team-gpu'
    name: probe-failed
    reason: ProbeFailed
  withheld: 0
---
apiVersion: v1
kind: Node
metadata:
  labels:
    example.com/gate: cni
  name: open
  uid: 5243319f-f4fd-4010-8747-300205ffe436
status:
  conditions:
  - status: "True"
    type: Ready
  - lastHeartbeatTime: "2026-12-29T23:58:57Z"
    lastTransitionTime: "2026-12-29T23:58:57Z"
    message: every probe passed [gate a7919f9f-7e8f-4774-ac39-189a50f4f600, boot b0000000-0000-4000-8000-000000000001]
    reason: ProbesPassed
    status: "True"
    type: slipway.sh/gate-cni
  nodeInfo:
    bootID: b0000000-0000-4000-8000-000000000001
---
apiVersion: v1
kind: Node
metadata:
  labels:
    example.com/gate: cni
  name: not-yet-open
  uid: c3e13413-5a16-49a5-9d48-2b61f7438ccd
spec:
  taints:
  - effect: NoSchedule
    key: readiness.k8s.io/cni
  - effect: NoSchedule
    key: readiness.k8s.io/agent-not-ready
status:
  conditions:
  - status: "True"
    type: Ready
  - lastHeartbeatTime: "2026-12-29T23:58:57Z"
    lastTransitionTime: "2026-12-29T23:58:57Z"
    message: 'file /run/cni: not mounted in the agent; add its directory to the chart''s
      agent.hostPaths; the owner is team-cni [gate a7919f9f-7e8f-4774-ac39-189a50f4f600,
      boot b0000000-0000-4000-8000-000000000002]'
    reason: NotYetOpen
    status: "False"
    type: slipway.sh/gate-cni
  nodeInfo:
    bootID: b0000000-0000-4000-8000-000000000002
---
apiVersion: v1
kind: Node
metadata:
  annotations:
    slipway.sh/restored-taints: '{"readiness.k8s.io/cni":"2026-12-29T23:58:59Z"}'
  labels:
    example.com/gate: cni
  name: rebooted
  uid: 33d8963e-f1ea-474c-b821-a989d7943699
spec:
  taints:
  - effect: NoSchedule
    key: readiness.k8s.io/cni
    timeAdded: "2026-12-29T23:58:59Z"
status:
  conditions:
  - status: "True"
    type: Ready
  - lastHeartbeatTime: "2026-12-29T23:58:57Z"
    lastTransitionTime: "2026-12-29T23:58:57Z"
    message: 'file /run/cni: not mounted in the agent; add its directory to the chart''s
      agent.hostPaths; the owner is team-cni [gate a7919f9f-7e8f-4774-ac39-189a50f4f600,
      boot b0000000-0000-4000-8000-000000000009]'
    reason: Rebooted
    status: "False"
    type: slipway.sh/gate-cni
  nodeInfo:
    bootID: b0000000-0000-4000-8000-000000000009
---
apiVersion: v1
kind: Node
metadata:
  annotations:
    slipway.sh/restored-taints: '{"readiness.k8s.io/cni":"2026-12-29T23:58:59Z"}'
  labels:
    example.com/gate: cni
  name: agent-gone
  uid: 908d80fc-ada2-4e44-b897-d36de173f41a
spec:
  taints:
  - effect: NoSchedule
    key: readiness.k8s.io/cni
    timeAdded: "2026-12-29T23:58:59Z"
status:
  conditions:
  - status: "True"
    type: Ready
  - lastHeartbeatTime: "2026-12-29T23:58:58Z"
    lastTransitionTime: "2026-12-29T23:58:58Z"
    message: the gate was open, and the agent's pod on this node is gone or no longer
      Ready [gate a7919f9f-7e8f-4774-ac39-189a50f4f600, boot b0000000-0000-4000-8000-000000000004]
    reason: AgentGone
    status: Unknown
    type: slipway.sh/gate-cni
  nodeInfo:
    bootID: b0000000-0000-4000-8000-000000000004
---
apiVersion: v1
kind: Node
metadata:
  annotations:
    slipway.sh/restored-taints: '{"readiness.k8s.io/gpu":"2026-12-29T23:58:59Z"}'
  labels:
    example.com/gate: gpu
  name: probe-failed
  uid: e6dbcd3c-ae50-438d-8305-b7ca2cab2d82
spec:
  taints:
  - effect: NoSchedule
    key: readiness.k8s.io/gpu
    timeAdded: "2026-12-29T23:58:59Z"
    value: failing
status:
  conditions:
  - status: "True"
    type: Ready
  - lastHeartbeatTime: "2026-12-29T23:58:58Z"
    lastTransitionTime: "2026-12-29T23:58:58Z"
    message: 'file /run/gpu: not mounted in the agent; add its directory to the chart''s
      agent.hostPaths; the owner is team-gpu [gate e8cb0808-ac90-4de8-8c37-fad23a0ecd94,
      boot b0000000-0000-4000-8000-000000000005]'
    reason: ProbeFailed
    status: "False"
    type: slipway.sh/gate-gpu
  nodeInfo:
    bootID: b0000000-0000-4000-8000-000000000005
---
apiVersion: v1
data:
  keys: |-
    readiness.k8s.io/cni
    readiness.k8s.io/gpu
kind: ConfigMap
metadata:
  name: slipway-agent-taints
  namespace: slipway
  uid: 53f3b30e-4af8-419d-bef1-309c0f67792d
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: slipway-agent-taints
  namespace: slipway
  ownerReferences:
  - apiVersion: v1
    kind: ConfigMap
    name: slipway-agent-taints
    uid: 53f3b30e-4af8-419d-bef1-309c0f67792d
  uid: bc997da9-aed1-4db2-b056-b1b63320f6b6
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: slipway-agent-taints
subjects:
- kind: ServiceAccount
  name: slipway-agent
  namespace: slipway
