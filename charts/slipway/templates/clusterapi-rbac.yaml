{{- if and (eq .Values.provider "clusterapi") (not .Values.clusterapi.kubeconfigSecret.name) }}
{{- $this := list $ "clusterapi" }}
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  namespace: {{ quote .Values.clusterapi.namespace }}
  {{- include "slipway.clusterMetadata" $this | nindent 2 }}
rules:
  - {apiGroups: [cluster.x-k8s.io], resources: [clusters], verbs: [get]}
  - {apiGroups: [cluster.x-k8s.io], resources: [machines], verbs: [get, list, create, patch, delete]}
  - {apiGroups: [cluster.x-k8s.io], resources: [machines/status], verbs: [patch]}
  # Templates and their clones. Only a NodeClass says which kinds those are.
  - {apiGroups: {{ toJson .Values.clusterapi.providerGroups }}, resources: ["*"], verbs: [get, create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  namespace: {{ quote .Values.clusterapi.namespace }}
  {{- include "slipway.clusterMetadata" $this | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ include "slipway.name" . }}-clusterapi}
subjects:
  - {kind: ServiceAccount, namespace: {{ quote .Release.Namespace }}, name: {{ include "slipway.name" . }}-controller}
{{- end }}
