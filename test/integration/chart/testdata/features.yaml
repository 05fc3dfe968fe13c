# One object for each of Karpenter's optional features that has any.
apiVersion: karpenter.sh/v1alpha1
kind: NodeOverlay
metadata: {name: discount}
spec:
  requirements: [{key: kubernetes.io/os, operator: In, values: [linux]}]
  priceAdjustment: "-10%"
---
apiVersion: autoscaling.x-k8s.io/v1beta1
kind: CapacityBuffer
metadata: {name: spare}
spec:
  scalableRef: {apiGroup: apps, kind: Deployment, name: simulated}
  replicas: 0
---
# Its nodes are created after the provider's Create has returned.
apiVersion: karpenter.kwok.sh/v1alpha1
kind: KWOKNodeClass
metadata: {name: slow}
spec: {nodeRegistrationDelay: 1s}
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: static}
spec:
  replicas: 1
  template:
    spec:
      nodeClassRef: {group: karpenter.kwok.sh, kind: KWOKNodeClass, name: slow}
      requirements: [{key: node.kubernetes.io/instance-type, operator: In, values: [c-1x-amd64-linux]}]
      taints: [{key: example.com/static, effect: NoSchedule}]
