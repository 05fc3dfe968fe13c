# A node whose files are those in host/, and whose scanner has the state folder unaccepted/.
# Its baseline was made over a change that no person has accepted.
apiVersion: slipway.sh/v1alpha1
kind: FileIntegrity
metadata:
  generation: 6
  name: files
  uid: 3ce38d8b-4f76-4206-a115-3f83b428944a
spec:
  interval: 15m0s
  keepBaselines: 0
  maxHold: 4h0m0s
  rules: |
    /etc ftype+sha256
---
apiVersion: v1
kind: Node
metadata:
  labels:
    slipway.sh/scanned: "true"
  name: worker-1
  uid: 8162ede2-0767-4cf9-bc09-0469f4c52d2e
status:
  conditions:
  - status: "True"
    type: Ready
  - lastTransitionTime: "2026-12-29T23:59:35Z"
    message: '1 changed earlier: /etc/motd'
    reason: FilesChanged
    status: "False"
    type: slipway.sh/FilesIntact
---
apiVersion: slipway.sh/v1alpha1
kind: NodeIntegrity
metadata:
  generation: 4
  name: worker-1
  ownerReferences:
  - apiVersion: v1
    kind: Node
    name: worker-1
    uid: 8162ede2-0767-4cf9-bc09-0469f4c52d2e
  uid: ee155684-83e8-48a5-add2-3bce9e69a1a2
spec:
  fileIntegrity: files
  interval: 15m0s
  keepBaselines: 0
  rules: |
    /etc ftype+sha256
status:
  baseline: sha256:da4b88a6133e405fe706bccc5edb95c4512168258cba333ddce6e763d56975d0
  compared: true
  earlier:
    added:
      count: 0
    changed:
      count: 1
      paths:
      - /etc/motd
    removed:
      count: 0
    since: "2026-12-29T23:59:35Z"
  files: 5
  observedGeneration: 4
  result: Failed
  scanTime: "2026-12-29T23:59:52Z"
  snapshot: sha256:da4b88a6133e405fe706bccc5edb95c4512168258cba333ddce6e763d56975d0
