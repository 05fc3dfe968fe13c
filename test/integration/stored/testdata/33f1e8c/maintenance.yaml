# A drained node whose files are to be updated, so that its scans are held.
# Before that it had one taint, and karpenter.sh/do-not-disrupt was "false".
apiVersion: slipway.sh/v1alpha1
kind: NodeMaintenance
metadata:
  finalizers:
  - slipway.sh/maintenance
  generation: 1
  name: firmware
  uid: 8cd5c14a-cdb3-48d9-ba26-18a173fea72b
spec:
  nodeName: gpu-7
  updatesFiles: true
status:
  arrival: "468"
  conditions:
  - lastTransitionTime: "2026-12-29T23:58:40Z"
    message: the budget has room for the node
    observedGeneration: 1
    reason: Admitted
    status: "True"
    type: Admitted
  - lastTransitionTime: "2026-12-30T00:13:40Z"
    message: the node is cordoned and drained; delete this request to give it back
    observedGeneration: 1
    reason: Drained
    status: "True"
    type: Drained
  - lastTransitionTime: "2026-12-29T23:58:40Z"
    message: node-maintenance holds lease node-maintenance/gpu-7
    observedGeneration: 1
    reason: LeaseHeld
    status: "True"
    type: LeaseHeld
  drainEndTime: "2026-12-30T00:13:40Z"
  drainProgress: 100
  drainStartTime: "2026-12-29T23:58:40Z"
  evictionPods: 0
  lastUpdate: "2026-12-30T00:13:40Z"
  nodeUID: 85f18dcd-80e2-412f-800b-c453954349a4
  phase: Succeeded
  totalpods: 0
---
apiVersion: v1
kind: Node
metadata:
  annotations:
    cluster-autoscaler.kubernetes.io/scale-down-disabled: "true"
    karpenter.sh/do-not-disrupt: "true"
    slipway.sh/maintenance: '{"request":"firmware","uid":"8cd5c14a-cdb3-48d9-ba26-18a173fea72b","cordon":true,"taints":["node.kubernetes.io/unschedulable","kubevirt.io/drain"],"annotations":{"cluster-autoscaler.kubernetes.io/scale-down-disabled":null,"karpenter.sh/do-not-disrupt":"false"},"labels":{"remediation.medik8s.io/exclude-from-remediation":null},"updatesFiles":true}'
  labels:
    remediation.medik8s.io/exclude-from-remediation: "true"
    slipway.sh/scanned: "true"
  name: gpu-7
  uid: 85f18dcd-80e2-412f-800b-c453954349a4
spec:
  taints:
  - effect: NoSchedule
    key: example.com/gpu
  - effect: NoSchedule
    key: node.kubernetes.io/unschedulable
  - effect: NoSchedule
    key: kubevirt.io/drain
  unschedulable: true
status:
  conditions:
  - status: "True"
    type: Ready
  - lastTransitionTime: "2026-12-29T23:58:40Z"
    message: the node's slipway-scanner has not reported yet
    reason: NotScanned
    status: Unknown
    type: slipway.sh/FilesIntact
---
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata:
  name: gpu-7
  namespace: node-maintenance
  ownerReferences:
  - apiVersion: v1
    kind: Node
    name: gpu-7
    uid: 85f18dcd-80e2-412f-800b-c453954349a4
  uid: ccbce27e-739f-4e3c-9a68-5a10a44da0b3
spec:
  acquireTime: "2026-12-29T23:58:40.000000Z"
  holderIdentity: node-maintenance
  leaseDurationSeconds: 3600
  renewTime: "2026-12-30T00:13:40.000000Z"
---
apiVersion: slipway.sh/v1alpha1
kind: FileIntegrity
metadata:
  generation: 1
  name: files
  uid: 2732ed3d-03f9-475b-8a62-50b2df9bac2c
spec:
  interval: 15m
  keepBaselines: 5
  maxHold: 4h
  rules: |
    /etc ftype+sha256
---
apiVersion: slipway.sh/v1alpha1
kind: NodeIntegrity
metadata:
  generation: 3
  name: gpu-7
  ownerReferences:
  - apiVersion: v1
    kind: Node
    name: gpu-7
    uid: 85f18dcd-80e2-412f-800b-c453954349a4
  uid: c02d52af-8348-476f-9d04-d3a2d5e8fe46
spec:
  fileIntegrity: files
  hold:
    since: "2026-12-30T00:13:40Z"
    until: "2026-12-30T04:13:40Z"
    update: NodeMaintenance/firmware/8cd5c14a-cdb3-48d9-ba26-18a173fea72b
  interval: 15m0s
  keepBaselines: 5
  rules: |
    /etc ftype+sha256
