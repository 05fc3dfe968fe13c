{{/* "helm upgrade --reuse-values" leaves out the defaults of values that are newer than the release, so every template must also work without them. */}}

{{- define "slipway.name" -}}
{{- $name := ternary .Release.Name (printf "%s-slipway" .Release.Name) (contains "slipway" .Release.Name) -}}
{{- .Values.fullnameOverride | default $name | trunc 50 | trimSuffix "-" -}}
{{- end -}}

{{/* The next seven give "true" or nothing. */}}

{{/* Whether lookups see a cluster. Under "helm template", and so under Argo CD, they do not. */}}
{{- define "slipway.seesCluster" -}}
{{- if lookup "v1" "Namespace" "" "kube-system" }}true{{ end -}}
{{- end -}}

{{- define "slipway.agentRuns" -}}
{{- if and .Values.agent.enabled (or .Values.agent.socketPath .Values.readiness.enabled (include "slipway.reboots" .) (dig "fileDirectories" list (.Values.reboot | default dict))) }}true{{ end -}}
{{- end -}}

{{- define "slipway.reboots" -}}
{{- if dig "enabled" false (.Values.reboot | default dict) }}true{{ end -}}
{{- end -}}

{{- define "slipway.holdsPods" -}}
{{- if dig "holdPods" "enabled" false .Values.readiness }}true{{ end -}}
{{- end -}}

{{- define "slipway.runsTasks" -}}
{{- if dig "tasks" "enabled" false .Values.maintenance }}true{{ end -}}
{{- end -}}

{{- define "slipway.recordsDepartures" -}}
{{- if dig "enabled" true (.Values.departures | default dict) }}true{{ end -}}
{{- end -}}

{{- define "slipway.secureMetrics" -}}
{{- if dig "metrics" "secure" true .Values.monitoring }}true{{ end -}}
{{- end -}}

{{/* Annotations that keep Helm, Argo CD and Flux from deleting an object. */}}
{{- define "slipway.keep" -}}
helm.sh/resource-policy: keep
argocd.argoproj.io/sync-options: Prune=false,Delete=false
kustomize.toolkit.fluxcd.io/prune: disabled
{{- end -}}

{{/* The templates below take (list $ COMPONENT). */}}

{{- define "slipway.selector" -}}
app.kubernetes.io/name: slipway
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ index . 1 }}
{{- end -}}

{{- define "slipway.labels" -}}
{{- $root := first . -}}
{{- $own := include "slipway.selector" . | fromYaml -}}
{{- $_ := set $own "app.kubernetes.io/version" ($root.Chart.AppVersion | replace "+" "_" | trunc 63) -}}
{{- $_ := set $own "app.kubernetes.io/managed-by" $root.Release.Service -}}
{{- merge $own ($root.Values.commonLabels | default dict) | toYaml -}}
{{- end -}}

{{/* The metadata of a cluster-scoped object. A third item of the list may be a dict with more labels and annotations, or a namespace. */}}
{{- define "slipway.clusterMetadata" -}}
{{- $root := first . }}{{ $more := slice (append . dict) 2 | first -}}
name: {{ include "slipway.name" $root }}-{{ index . 1 }}
{{- with $more.namespace }}
namespace: {{ quote . }}
{{- end }}
labels:
  {{- merge (include "slipway.labels" . | fromYaml) ($more.labels | default dict) | toYaml | nindent 2 }}
{{- with merge (include "slipway.guardAnnotations" (list $root (index . 1) $more.namespace) | fromYaml) ($more.annotations | default dict) ($root.Values.commonAnnotations | default dict) }}
annotations:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end -}}

{{/* The same for a namespaced object, which is by default in the release's namespace. */}}
{{- define "slipway.metadata" -}}
{{- $more := merge dict (slice (append . dict) 2 | first) (dict "namespace" (first .).Release.Namespace) -}}
{{- include "slipway.clusterMetadata" (list (first .) (index . 1) $more) -}}
{{- end -}}

{{- define "slipway.serviceAccount" -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "slipway.metadata" (append . (get (first .).Values (last .)).serviceAccount) | nindent 2 }}
{{- end -}}

{{/* Binds a component's ClusterRole to an account, or its Role if there is a namespace. Takes (list $ COMPONENT ACCOUNT NAMESPACE). */}}
{{- define "slipway.binding" -}}
{{- $root := first . }}{{ $kind := ternary "ClusterRole" "Role" (empty (last .)) -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  {{- include "slipway.clusterMetadata" (list $root (index . 1) (dict "namespace" (last .))) | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ include "slipway.name" $root }}-{{ index . 1 }}}
subjects:
  - {kind: ServiceAccount, namespace: {{ quote $root.Release.Namespace }}, name: {{ include "slipway.name" $root }}-{{ index . 2 }}}
{{- end -}}

{{/* What a policy matches. Takes (list OBJECT-SELECTOR RULE...). It spells out the API server's defaults, because a server-side apply compares the whole. */}}
{{- define "slipway.matching" -}}
matchPolicy: Equivalent
namespaceSelector: {}
objectSelector: {{ first . }}
resourceRules:
{{- range rest . }}
  - {{ merge (fromYaml .) (dict "scope" "*") | toJson }}
{{- end }}
{{- end -}}

{{/* Makes a component's ValidatingAdmissionPolicy deny. Takes (list $ COMPONENT). */}}
{{- define "slipway.policyBinding" -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  {{- include "slipway.clusterMetadata" . | nindent 2 }}
spec:
  policyName: {{ include "slipway.name" (first .) }}-{{ last . }}
  validationActions: [Deny]
{{- end -}}
