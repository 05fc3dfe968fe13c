# A node whose scans are held while OpenShift updates it.
apiVersion: slipway.sh/v1alpha1
kind: FileIntegrity
metadata:
  generation: 1
  name: files
  uid: 0c9c9e05-f952-4cec-aa7d-d16371586768
spec:
  interval: 15m
  keepBaselines: 5
  maxHold: 4h
  rules: |
    /etc ftype+sha256
---
apiVersion: v1
kind: Node
metadata:
  annotations:
    machineconfiguration.openshift.io/currentConfig: rendered-a
    machineconfiguration.openshift.io/desiredConfig: rendered-b
    machineconfiguration.openshift.io/state: Working
  labels:
    slipway.sh/scanned: "true"
  name: worker-1
  uid: 9f098cb2-2cde-4b6d-a392-1b4b0b8e33a4
status:
  conditions:
  - status: "True"
    type: Ready
  - lastTransitionTime: "2026-12-29T23:58:41Z"
    message: the node's slipway-scanner has not reported yet
    reason: NotScanned
    status: Unknown
    type: slipway.sh/FilesIntact
---
apiVersion: slipway.sh/v1alpha1
kind: NodeIntegrity
metadata:
  generation: 1
  name: worker-1
  ownerReferences:
  - apiVersion: v1
    kind: Node
    name: worker-1
    uid: 9f098cb2-2cde-4b6d-a392-1b4b0b8e33a4
  uid: 32a7de94-e83d-4193-a6c2-402125d7b372
spec:
  fileIntegrity: files
  hold:
    since: "2026-12-29T23:58:41Z"
    until: "2026-12-30T03:58:41Z"
    update: MachineConfig/rendered-b
  interval: 15m0s
  keepBaselines: 5
  machineConfig: rendered-a
  rules: |
    /etc ftype+sha256
