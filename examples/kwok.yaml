# For the provider kwok: a NodePool of simulated machines, and a Deployment whose pods need them.
apiVersion: karpenter.kwok.sh/v1alpha1
kind: KWOKNodeClass
metadata:
  name: default
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  name: simulated
spec:
  template:
    spec:
      nodeClassRef: {group: karpenter.kwok.sh, kind: KWOKNodeClass, name: default}
      requirements:
        - {key: kubernetes.io/os, operator: In, values: [linux]}
      # Nothing really runs on simulated nodes, so this taint keeps other pods off them.
      # There is no startup taint, because no agent runs there to remove it.
      taints:
        - {key: example.com/simulated, effect: NoSchedule}
  limits:
    cpu: "64"
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: simulated
spec:
  replicas: 3
  selector:
    matchLabels: {app: simulated}
  template:
    metadata:
      labels: {app: simulated}
    spec:
      nodeSelector: {karpenter.sh/nodepool: simulated}
      tolerations:
        - {key: example.com/simulated, operator: Exists}
      containers:
        - name: main
          image: never-pulled
          resources:
            requests: {cpu: "1"}
