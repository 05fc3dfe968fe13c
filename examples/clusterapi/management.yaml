# A ServiceAccount for Slipway in a separate management cluster. Apply this file in the
# management cluster, in the namespace of your Cluster.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: slipway
---
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata:
  name: slipway-token
  annotations:
    kubernetes.io/service-account.name: slipway
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: slipway
rules:
  - {apiGroups: [cluster.x-k8s.io], resources: [clusters], verbs: [get]}
  - {apiGroups: [cluster.x-k8s.io], resources: [machines], verbs: [get, list, create, patch, delete]}
  - {apiGroups: [cluster.x-k8s.io], resources: [machines/status], verbs: [patch]}
  # You can narrow this rule to the kinds of your templates, and of the objects created from them.
  - {apiGroups: [bootstrap.cluster.x-k8s.io, infrastructure.cluster.x-k8s.io], resources: ["*"], verbs: [get, create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: slipway
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: slipway}
subjects:
  - {kind: ServiceAccount, name: slipway}
