apiVersion: slipway.sh/v1alpha1
kind: ReadinessGate
metadata: {name: network}
spec:
  taint: {key: example.com/network}
  owner: the network team
  holdPods: {}
  probes: [{unixSocket: {path: /run/slipway/network.sock}}]
---
apiVersion: v1
kind: Pod
metadata: {name: daemon}
spec:
  nodeName: worker
  tolerations: [{key: example.com/network, operator: Exists}]
  containers: [{name: daemon, image: "localhost/guest:test"}]
---
apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  nodeName: worker
  containers: [{name: web, image: "localhost/guest:test"}]
