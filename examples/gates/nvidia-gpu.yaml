# The GPU Operator's pods must tolerate this taint, or the gate can never open. Add a toleration to the
# GPU Operator chart's daemonsets.tolerations and node-feature-discovery.worker.tolerations.
apiVersion: slipway.sh/v1alpha1
kind: ReadinessGate
metadata:
  name: nvidia-gpu
spec:
  # Use a label that the Node has from the moment it joins, such as a label in the NodePool's template.
  nodeSelector:
    matchLabels: {nvidia.com/gpu.present: "true"}
  taint: {key: readiness.k8s.io/nvidia-gpu-not-ready}
  owner: the GPU Operator in gpu-operator
  probes:
    - allocatable: {resource: nvidia.com/gpu}
    - pod:
        namespace: gpu-operator
        selector:
          matchLabels: {app: nvidia-operator-validator}
