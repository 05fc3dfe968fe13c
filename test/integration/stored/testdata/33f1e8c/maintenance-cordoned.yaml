# A drained node that someone else had cordoned, and had kept from the cluster autoscaler.
apiVersion: slipway.sh/v1alpha1
kind: NodeMaintenance
metadata:
  finalizers:
  - slipway.sh/maintenance
  generation: 1
  name: cabling
  uid: 5c903f09-fd49-4f9e-8728-e62c5c9183df
spec:
  nodeName: gpu-8
status:
  arrival: "469"
  conditions:
  - lastTransitionTime: "2026-12-30T00:13:40Z"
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
  - lastTransitionTime: "2026-12-30T00:13:40Z"
    message: node-maintenance holds lease node-maintenance/gpu-8
    observedGeneration: 1
    reason: LeaseHeld
    status: "True"
    type: LeaseHeld
  drainEndTime: "2026-12-30T00:13:40Z"
  drainProgress: 100
  drainStartTime: "2026-12-30T00:13:40Z"
  evictionPods: 0
  lastUpdate: "2026-12-30T00:13:40Z"
  nodeUID: 6decd1cf-27cb-402f-8f67-27124941a774
  phase: Succeeded
  totalpods: 0
---
apiVersion: v1
kind: Node
metadata:
  annotations:
    cluster-autoscaler.kubernetes.io/scale-down-disabled: "true"
    karpenter.sh/do-not-disrupt: "true"
    slipway.sh/maintenance: '{"request":"cabling","uid":"5c903f09-fd49-4f9e-8728-e62c5c9183df","taints":["node.kubernetes.io/unschedulable","kubevirt.io/drain"],"annotations":{"karpenter.sh/do-not-disrupt":null},"labels":{"remediation.medik8s.io/exclude-from-remediation":null}}'
  labels:
    remediation.medik8s.io/exclude-from-remediation: "true"
  name: gpu-8
  uid: 6decd1cf-27cb-402f-8f67-27124941a774
spec:
  taints:
  - effect: NoSchedule
    key: node.kubernetes.io/unschedulable
  - effect: NoSchedule
    key: kubevirt.io/drain
  unschedulable: true
status:
  conditions:
  - status: "True"
    type: Ready
---
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata:
  name: gpu-8
  namespace: node-maintenance
  ownerReferences:
  - apiVersion: v1
    kind: Node
    name: gpu-8
    uid: 6decd1cf-27cb-402f-8f67-27124941a774
  uid: 35bcf88f-c660-4277-befe-cf8754a0b68d
spec:
  acquireTime: "2026-12-30T00:13:40.000000Z"
  holderIdentity: node-maintenance
  leaseDurationSeconds: 3600
  renewTime: "2026-12-30T00:13:40.000000Z"
