# Apply this in the management cluster, in the namespace of your Cluster. Start from a copy of
# the KubeadmConfigTemplate of your other workers, and add the label and the taint shown here.
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfigTemplate
metadata:
  name: slipway-workers
  labels:
    clusterctl.cluster.x-k8s.io/move: ""
spec:
  template:
    spec:
      joinConfiguration:
        nodeRegistration:
          taints:
            # Keeps pods off the Node until it has its NodePool's labels and taints.
            - key: karpenter.sh/unregistered
              effect: NoExecute
          # Each Node needs a providerID. In this example, a cloud controller manager sets it.
          # Keep the kubelet arguments that your other workers use.
          kubeletExtraArgs:
            - name: cloud-provider
              value: external
