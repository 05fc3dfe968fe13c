# Written by hand, and read back from the API server. Every field is set, even where no controller would set them together.
apiVersion: slipway.sh/v1alpha1
kind: NodeIntegrity
metadata:
  generation: 1
  name: gpu-7
  uid: 082b2aa8-6404-40d3-8a79-db24381a3de5
spec:
  acceptance:
    id: second
    snapshot: sha256:cccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccc
  degraded:
    accepted: true
    since: "2026-12-01T09:02:00Z"
    update: MachineConfig/rendered-c
  fileIntegrity: gpu
  hold:
    expired: true
    since: "2026-12-01T09:03:00Z"
    until: "2026-12-01T09:04:00Z"
    update: MachineConfig/rendered-d
  interval: 30m0s
  keepBaselines: 2
  machineConfig: rendered-b
  rebuild: MachineConfig/rendered-b#4
  rules: |
    /etc ftype+p+sha256
  upcoming:
    since: "2026-12-01T09:05:00Z"
    update: MachineConfig/rendered-e
status:
  answered: first
  baseline: sha256:aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa
  changes:
    added:
      count: 1
      paths:
      - /etc/new-added
    baselineSwapped: true
    changed:
      count: 60
      paths:
      - /etc/new-changed
    removed:
      count: 3
      paths:
      - /etc/new-removed
    since: "2026-12-01T09:01:00Z"
    unverified: true
  compared: true
  earlier:
    added:
      count: 1
      paths:
      - /etc/old-added
    baselineSwapped: true
    changed:
      count: 60
      paths:
      - /etc/old-changed
    removed:
      count: 3
      paths:
      - /etc/old-removed
    since: "2026-12-01T09:00:00Z"
    unverified: true
  files: 1234
  message: the rules match no file that the scanner can see
  observedGeneration: 1
  rebuilt: MachineConfig/rendered-a#2
  result: Errored
  scanTime: "2026-12-01T09:06:00Z"
  snapshot: sha256:bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb
