# Not captured from a cluster. Every field is set.
apiVersion: slipway.sh/v1alpha1
kind: MaintenancePolicy
metadata:
  name: gpu
spec:
  nodeSelector:
    matchLabels: {pool: gpu}
    matchExpressions: [{key: rack, operator: In, values: [a]}]
  maxUnavailable: 20%
  windows: [{days: [Sat, Sun], start: "22:00", end: "04:00", timeZone: Europe/Berlin}]
  freezes: [{from: "2027-11-25T00:00:00Z", until: "2027-11-30T00:00:00Z", reason: sale}]
  minInterval: 10m0s
  paused: true
  drain: {protectedPods: Evict, deleteEmptyDirData: false, evictUnmanagedPods: true, surge: true, waitFor: [{matchLabels: {app: training}}]}
status:
  conditions: [{type: Valid, status: "True", reason: Valid, message: "", observedGeneration: 1, lastTransitionTime: "2026-12-30T09:00:00Z"}]
  intervalStartTime: "2026-12-30T09:00:00Z"
  intervalRequestUID: a1219b4d-4adb-476d-8f51-79a3376b88ae
