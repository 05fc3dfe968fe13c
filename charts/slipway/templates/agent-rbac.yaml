{{- if include "slipway.agentRuns" . -}}
{{- $this := list $ "agent" -}}
{{ include "slipway.serviceAccount" $this }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "slipway.clusterMetadata" $this | nindent 2 }}
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [get, list, watch{{ if or .Values.agent.socketPath .Values.readiness.enabled }}, patch{{ end }}]}
  {{- if include "slipway.reboots" . }}
  - {apiGroups: [slipway.sh], resources: [nodemaintenances], verbs: [get, list, watch]}
  {{- end }}
  {{- if dig "fileDirectories" list (.Values.reboot | default dict) }}
  - {apiGroups: [""], resources: [nodes/status], verbs: [patch]}
  - {apiGroups: [slipway.sh], resources: [noderollouts], verbs: [list, watch]}
  {{- end }}
  {{- if .Values.readiness.enabled }}
  - {apiGroups: [""], resources: [nodes/status], verbs: [patch]}
  - {apiGroups: [slipway.sh], resources: [readinessgates], verbs: [list, watch]}
  - {apiGroups: [storage.k8s.io], resources: [csinodes], verbs: [list, watch]}
  # The installer asks whether its DaemonSet is gone, also just after readiness.holdPods.enabled was turned off.
  - {apiGroups: [apps], resources: [daemonsets], resourceNames: [{{ include "slipway.name" . }}-hold-installer], verbs: [get]}
  {{- end }}
  {{- if include "slipway.holdsPods" . }}
  - {apiGroups: [""], resources: [pods], verbs: [list, watch]}
  {{- end }}
---
{{ include "slipway.binding" (list $ "agent" "agent" "") }}
{{- if .Values.readiness.enabled }}
{{- /* The agent also reads its own pod. */}}
{{- range append (.Values.agent.podNamespaces | default list) .Release.Namespace | uniq }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "slipway.metadata" (list $ "agent-pods" (dict "namespace" .)) | nindent 2 }}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [list, watch]}
---
{{ include "slipway.binding" (list $ "agent-pods" "agent" .) }}
{{- end }}
{{- end }}
{{- end }}
