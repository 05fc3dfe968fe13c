# Apply this in the cluster that the new nodes join. First replace the names of the
# Cluster and the templates with your own.
apiVersion: slipway.sh/v1alpha1
kind: ClusterAPINodeClass
metadata:
  name: default
spec:
  clusterName: prod
  version: v1.34.3
  bootstrapTemplate:
    apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
    kind: KubeadmConfigTemplate
    name: slipway-workers
  instanceTypes:
    # If a cloud controller manager labels Nodes with their instance type, use the same names here.
    - name: small
      infrastructureTemplate:
        apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
        kind: VSphereMachineTemplate
        name: small
      # Required unless the infrastructure template has a status.capacity.
      capacity: {cpu: "4", memory: 16Gi, ephemeral-storage: 40Gi}
    - name: large
      infrastructureTemplate:
        apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
        kind: VSphereMachineTemplate
        name: large
      capacity: {cpu: "16", memory: 64Gi, ephemeral-storage: 40Gi}
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  name: default
spec:
  template:
    spec:
      nodeClassRef:
        group: slipway.sh
        kind: ClusterAPINodeClass
        name: default
      requirements:
        - key: kubernetes.io/arch
          operator: In
          values: [amd64]
      # The kubeadm provider adds this taint, and Cluster API removes it.
      startupTaints:
        - key: node.cluster.x-k8s.io/uninitialized
          effect: NoSchedule
  limits:
    cpu: "64"
  disruption:
    consolidationPolicy: WhenEmpty
    consolidateAfter: 5m
