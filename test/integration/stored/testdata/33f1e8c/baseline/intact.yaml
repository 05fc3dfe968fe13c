# A node whose files are those in host/, and whose scanner has the state folder intact/.
# Its rules were changed once, so that folder has an older baseline too.
apiVersion: slipway.sh/v1alpha1
kind: FileIntegrity
metadata:
  generation: 3
  name: files
  uid: 3ce38d8b-4f76-4206-a115-3f83b428944a
spec:
  interval: 15m0s
  keepBaselines: 5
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
  - lastTransitionTime: "2026-12-29T23:59:10Z"
    reason: FilesIntact
    status: "True"
    type: slipway.sh/FilesIntact
---
apiVersion: slipway.sh/v1alpha1
kind: NodeIntegrity
metadata:
  generation: 2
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
  keepBaselines: 5
  rules: |
    /etc ftype+sha256
status:
  baseline: sha256:da4b88a6133e405fe706bccc5edb95c4512168258cba333ddce6e763d56975d0
  compared: true
  files: 5
  observedGeneration: 2
  result: Succeeded
  scanTime: "2026-12-29T23:59:22Z"
  snapshot: sha256:da4b88a6133e405fe706bccc5edb95c4512168258cba333ddce6e763d56975d0
