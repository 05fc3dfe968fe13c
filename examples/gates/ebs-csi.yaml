# The EBS CSI driver removes this taint itself when it starts. With this gate, the taint also returns after a reboot.
# Add /var/lib/kubelet/plugins/ebs.csi.aws.com to the chart's agent.hostPaths.
apiVersion: slipway.sh/v1alpha1
kind: ReadinessGate
metadata:
  name: ebs-csi
spec:
  nodeSelector:
    matchLabels: {kubernetes.io/os: linux}
  taint: {key: ebs.csi.aws.com/agent-not-ready}
  owner: the ebs-csi-node DaemonSet in kube-system
  probes:
    # The CSINode still lists the driver after a reboot, so only the socket shows that the driver is running again.
    - unixSocket: {path: /var/lib/kubelet/plugins/ebs.csi.aws.com/csi.sock}
    - csiDriver: {name: ebs.csi.aws.com}
