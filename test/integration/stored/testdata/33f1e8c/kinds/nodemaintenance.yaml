# Written by hand, and read back from the API server. The first object has every field set, even where
# no controller would set them together. What follows it has defaults and other allowed values.
apiVersion: slipway.sh/v1alpha1
kind: NodeMaintenance
metadata:
  finalizers:
  - slipway.sh/maintenance
  generation: 1
  name: firmware
  uid: a1219b4d-4adb-476d-8f51-79a3376b88ae
spec:
  deadline:
    after: 1h30m0s
    then: Force
  dryRun: true
  nodeName: gpu-7
  reason: new firmware
  updatesFiles: true
status:
  arrival: "4711"
  blockingPods:
  - budgets:
    - db
    message: budget db allows no disruption
    name: db-0
    namespace: shop
    reason: DisruptionBudget
  conditions:
  - lastTransitionTime: "2026-12-01T09:00:00Z"
    message: pod shop/db-0 blocks the drain
    observedGeneration: 1
    reason: DrainBlocked
    status: "False"
    type: Drained
  drainEndTime: "2026-12-01T09:02:00Z"
  drainProgress: 75
  drainStartTime: "2026-12-01T09:01:00Z"
  errorOnLeaseCount: 2
  evictionPods: 4
  lastError: a disruption budget refuses an eviction
  lastUpdate: "2026-12-01T09:03:00Z"
  nodeUID: 00000000-0000-4000-8000-000000000007
  pendingPods:
  - db-0
  pendingPodsRefs:
  - name: db-0
    namespace: shop
  phase: Running
  totalpods: 9
---
apiVersion: slipway.sh/v1alpha1
kind: NodeMaintenance
metadata:
  generation: 1
  name: waiting
  uid: b39000d7-0bb5-4297-b306-6bf77b201681
spec:
  deadline:
    after: 90m
    then: Fail
  nodeName: gpu-8
status:
  drainProgress: 0
  evictionPods: 0
  phase: Pending
  totalpods: 0
---
apiVersion: slipway.sh/v1alpha1
kind: NodeMaintenance
metadata:
  generation: 1
  name: failed
  uid: a3b00e6c-27cc-455f-af9c-c55b8e16849b
spec:
  nodeName: gpu-9
status:
  drainProgress: 0
  evictionPods: 0
  phase: Failed
  totalpods: 0
