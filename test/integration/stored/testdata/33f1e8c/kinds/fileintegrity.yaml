# Written by hand, and read back from the API server. The first object has every field set, even where
# no controller would set them together. What follows it has defaults and other allowed values.
apiVersion: slipway.sh/v1alpha1
kind: FileIntegrity
metadata:
  generation: 1
  name: gpu
  uid: 3dc65757-61b2-4975-9136-488c6e61c1e3
spec:
  interval: 30m0s
  keepBaselines: 0
  maxHold: 2h0m0s
  nodeSelector:
    matchExpressions:
    - key: example.com/rack
      operator: In
      values:
      - a
      - b
    - key: example.com/tier
      operator: NotIn
      values:
      - test
    - key: example.com/managed
      operator: Exists
    - key: example.com/retired
      operator: DoesNotExist
    matchLabels:
      example.com/pool: gpu
  rules: |
    /etc ftype+p+sha256
status:
  errored: 2
  failed: 3
  held: 1
  nodes: 10
  observedGeneration: 1
  overlapping: 5
  succeeded: 4
---
apiVersion: slipway.sh/v1alpha1
kind: FileIntegrity
metadata:
  generation: 1
  name: defaults
  uid: cb1721b7-0b8a-4559-a193-36faf2f46987
spec:
  interval: 15m
  keepBaselines: 5
  maxHold: 4h
  rules: |
    Content = ftype+p+u+g+l+sha256+acl+selinux+xattrs+caps
    /(boot|etc|root|usr)$ Content
    /boot/ Content
    /etc/ Content
    /root/ Content
    /usr/ Content
    -/boot/.*grubenv$
    -/etc/(adjtime|mtab|resolv\.conf)$
    -/etc/cni/net\.d/
    -/etc/kubernetes/static-pod-resources/
    -/etc/lvm/(archive|backup|cache)/
    -/root/\.(cache|kube/cache|lesshst|viminfo|[a-z]+_history)$
