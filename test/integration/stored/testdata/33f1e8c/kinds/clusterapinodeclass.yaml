# Written by hand, and read back from the API server. Every field is set, even where no controller would set them together.
apiVersion: slipway.sh/v1alpha1
kind: ClusterAPINodeClass
metadata:
  generation: 1
  name: workers
  uid: 9d8edf6f-cd38-44d6-ab4d-85c84c3398f5
spec:
  bootstrapTemplate:
    apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
    kind: KubeadmConfigTemplate
    name: workers
  clusterName: prod
  instanceTypes:
  - capacity:
      cpu: "16"
      memory: 64Gi
    infrastructureTemplate:
      apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
      kind: FleetMachineTemplate
      name: large
    labels:
      example.com/disk: nvme
    name: large
    overhead:
      cpu: 500m
      memory: 1Gi
    price: 0.25
    zones:
    - a
    - b
  version: v1.34.3
status:
  conditions:
  - lastTransitionTime: "2026-12-01T09:00:00Z"
    message: ""
    observedGeneration: 1
    reason: Ready
    status: "True"
    type: Ready
  instanceTypes:
  - allocatable:
      cpu: 15500m
      memory: 63Gi
    name: large
    templateHash: 0123456789abcdef0123456789abcdef
