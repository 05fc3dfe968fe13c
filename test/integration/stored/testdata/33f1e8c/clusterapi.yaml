# A launched NodeClaim of the Cluster API provider, with its Machine and what that was made from.
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  generation: 1
  name: prod
  namespace: fleet
  uid: df7de13f-2933-4b6b-9429-4244565d44b1
spec:
  paused: false
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: FleetConfigTemplate
metadata:
  generation: 1
  name: workers
  namespace: fleet
  uid: 438e2dc0-1566-43df-8664-5245c861b5b4
spec:
  template:
    spec:
      commands:
      - true && echo <ok>
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: FleetMachineTemplate
metadata:
  generation: 1
  name: small
  namespace: fleet
  uid: e72b5e60-52fe-4af1-98f0-8399a80f8d37
spec:
  template:
    metadata:
      annotations:
        note: kept
      labels:
        rack: "7"
    spec:
      disks: 1
status:
  capacity:
    cpu: "2"
    memory: 4Gi
---
apiVersion: slipway.sh/v1alpha1
kind: ClusterAPINodeClass
metadata:
  generation: 1
  name: workers
  uid: b9e9a518-6760-4929-9107-8406c1cf9797
spec:
  bootstrapTemplate:
    apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
    kind: FleetConfigTemplate
    name: workers
  clusterName: prod
  instanceTypes:
  - infrastructureTemplate:
      apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
      kind: FleetMachineTemplate
      name: small
    name: small
    overhead:
      cpu: 100m
    zones:
    - a
  version: 1.34.3
---
apiVersion: karpenter.sh/v1
kind: NodeClaim
metadata:
  annotations:
    slipway.sh/template-hash: 6b18e86e5570f5a197f6f9461df1874b
  finalizers:
  - karpenter.sh/termination
  generation: 1
  labels:
    karpenter.sh/capacity-type: on-demand
    kubernetes.io/arch: amd64
    kubernetes.io/os: linux
    node.kubernetes.io/instance-type: small
    slipway.sh/clusterapinodeclass: workers
    topology.kubernetes.io/zone: a
  name: worker-1
  uid: 25419e61-7c80-40c2-b4c0-77b407161b90
spec:
  expireAfter: Never
  nodeClassRef:
    group: slipway.sh
    kind: ClusterAPINodeClass
    name: workers
  requirements: []
  resources: {}
status:
  allocatable:
    cpu: 1900m
    memory: 3689Mi
    pods: "110"
  capacity:
    cpu: "2"
    memory: 4Gi
    pods: "110"
  conditions:
  - lastTransitionTime: "2026-12-29T23:58:38Z"
    message: object is awaiting reconciliation
    observedGeneration: 1
    reason: AwaitingReconciliation
    status: Unknown
    type: Initialized
  - lastTransitionTime: "2026-12-29T23:58:38Z"
    message: no node has providerID fleet://worker-1
    observedGeneration: 1
    reason: NodeNotFound
    status: Unknown
    type: Registered
  - lastTransitionTime: "2026-12-29T23:58:50Z"
    message: ""
    observedGeneration: 1
    reason: Launched
    status: "True"
    type: Launched
  - lastTransitionTime: "2026-12-29T23:58:38Z"
    message: Initialized=Unknown, Registered=Unknown
    observedGeneration: 1
    reason: ReconcilingDependents
    status: Unknown
    type: Ready
  providerID: fleet://worker-1
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata:
  annotations:
    slipway.sh/launch: '{"claimUID":"25419e61-7c80-40c2-b4c0-77b407161b90","bootstrapTemplate":{"apiVersion":"bootstrap.cluster.x-k8s.io/v1beta2","kind":"FleetConfigTemplate","name":"workers"},"infrastructureTemplate":{"apiVersion":"infrastructure.cluster.x-k8s.io/v1beta2","kind":"FleetMachineTemplate","name":"small"},"templateHash":"6b18e86e5570f5a197f6f9461df1874b","labels":{"karpenter.sh/capacity-type":"on-demand","kubernetes.io/arch":"amd64","kubernetes.io/os":"linux","node.kubernetes.io/instance-type":"small","topology.kubernetes.io/zone":"a"},"capacity":{"cpu":"2","memory":"4Gi","pods":"110"},"allocatable":{"cpu":"1900m","memory":"3689Mi","pods":"110"}}'
  generation: 2
  labels:
    cluster.x-k8s.io/cluster-name: prod
    slipway.sh/clusterapinodeclass: workers
  name: worker-1
  namespace: fleet
  uid: 5f94dfcf-d31a-4090-a462-876b269f0e7c
spec:
  bootstrap:
    configRef:
      apiGroup: bootstrap.cluster.x-k8s.io
      kind: FleetConfig
      name: worker-1
  clusterName: prod
  failureDomain: a
  infrastructureRef:
    apiGroup: infrastructure.cluster.x-k8s.io
    kind: FleetMachine
    name: worker-1
  providerID: fleet://worker-1
  version: v1.34.3
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: FleetConfig
metadata:
  annotations:
    cluster.x-k8s.io/cloned-from-groupkind: FleetConfigTemplate.bootstrap.cluster.x-k8s.io
    cluster.x-k8s.io/cloned-from-name: workers
  generation: 1
  labels:
    cluster.x-k8s.io/cluster-name: prod
  name: worker-1
  namespace: fleet
  ownerReferences:
  - apiVersion: cluster.x-k8s.io/v1beta2
    controller: true
    kind: Machine
    name: worker-1
    uid: 5f94dfcf-d31a-4090-a462-876b269f0e7c
  uid: cce38e3e-e80f-46bc-ad53-aa8515c395a0
spec:
  commands:
  - true && echo <ok>
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: FleetMachine
metadata:
  annotations:
    cluster.x-k8s.io/cloned-from-groupkind: FleetMachineTemplate.infrastructure.cluster.x-k8s.io
    cluster.x-k8s.io/cloned-from-name: small
    note: kept
  generation: 1
  labels:
    cluster.x-k8s.io/cluster-name: prod
    rack: "7"
  name: worker-1
  namespace: fleet
  ownerReferences:
  - apiVersion: cluster.x-k8s.io/v1beta2
    controller: true
    kind: Machine
    name: worker-1
    uid: 5f94dfcf-d31a-4090-a462-876b269f0e7c
  uid: 88978db5-f733-4f7d-af66-515bccb84051
spec:
  disks: 1
