# Watches /boot, /etc, /root and /usr on every Linux node, with the default rules.
# To see those rules, run "kubectl get fileintegrity hosts -o yaml".
apiVersion: slipway.sh/v1alpha1
kind: FileIntegrity
metadata:
  name: hosts
spec:
  nodeSelector:
    matchLabels: {kubernetes.io/os: linux}
  interval: 1h
