# Not captured from a cluster. Between them, the objects set every field of a NodeRollout, and those of a NodeMaintenance's actions.
apiVersion: slipway.sh/v1alpha1
kind: NodeRollout
metadata:
  name: patch
  annotations: {slipway.sh/resume: again}
spec:
  nodeSelector: {matchLabels: {pool: gpu}}
  action: Reboot
  when: {fileExists: /var/run/reboot-required}
  maxConcurrent: 2
  maxFailures: 3
  paused: true
  drain: {surge: true}
  reboot: {method: Provider, timeout: 30m0s}
  tasks: {afterDrain: update, beforeReturn: burn-in}
  deadline: {after: 1h0m0s, then: Fail}
  updatesFiles: true
status:
  conditions: [{type: Completed, status: "False", reason: Paused, message: "", observedGeneration: 1, lastTransitionTime: "2026-12-30T09:00:00Z"}]
  done: 4
  running: 1
  waiting: 6
  failed: 1
  requests: [{name: patch-gpu-7-1a2b3c, uid: a1219b4d-4adb-476d-8f51-79a3376b88ae, node: gpu-7, counted: Failed}]
  failures: [{node: gpu-7, reason: TaskFailed, message: task burn-in has failed}]
  waits: [{reason: Paused, count: 6, nodes: [gpu-8], message: the rollout is paused}]
  resumed: again
---
apiVersion: slipway.sh/v1alpha1
kind: NodeRollout
metadata:
  name: expiry
spec:
  nodeSelector: {matchLabels: {pool: web}}
  action: Replace
  when: {olderThan: 720h0m0s}
  maxConcurrent: 1
  maxFailures: 1
---
apiVersion: slipway.sh/v1alpha1
kind: NodeMaintenance
metadata:
  name: patch-gpu-7-1a2b3c
  labels: {slipway.sh/rollout: patch, slipway.sh/rollout-uid: 0c6f3a52-7d1e-4b0a-9c55-2f1d8e6b7a90}
spec:
  nodeName: gpu-7
  action: Reboot
  reboot: {method: Provider, timeout: 30m0s}
  tasks: {afterDrain: update, beforeReturn: burn-in}
status:
  phase: Running
  reboot: {method: Provider, bootID: first, startTime: "2026-12-30T09:00:00Z", accepted: true, rebooted: true, timedOut: true, endTime: "2026-12-30T09:40:00Z"}
  tasks:
    afterDrain: {state: TaskPassed, namespace: slipway, job: update}
    beforeReturn: {state: TaskFailed, namespace: slipway, job: burn-in, exitCode: 3}
---
apiVersion: slipway.sh/v1alpha1
kind: NodeMaintenance
metadata:
  name: expiry-web-1-4d5e6f
spec:
  nodeName: web-1
  action: Replace
status:
  phase: Completed
  replacement:
    oldNodeClaim: web-abcde
    oldNodeClaimUID: 5b0e7c1d-52a8-4f36-8c19-7d2e5a90b6f4
    newNodeClaim: web-a1219b4d
    workloads: [{namespace: shop, uid: 6f1c2a9e-6d0b-4b53-9a55-0d6c3a1f7e21}]
    nodeLabels: {pool: web}
    deleteTime: "2026-12-30T09:05:00Z"
