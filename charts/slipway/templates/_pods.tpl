{{/* What the pods of the controller, the agent and the scanner share. Each template takes (list $ COMPONENT), unless it says otherwise. */}}

{{- define "slipway.podMetadata" -}}
{{- $root := first . }}{{ $own := get $root.Values (last .) -}}
{{- $annotations := merge dict ($own.podAnnotations | default dict) ($root.Values.commonAnnotations | default dict) -}}
{{- if and (include "slipway.openShift" $root) (ne (last .) "controller") }}
  {{- $annotations = merge $annotations (dict "openshift.io/required-scc" (printf "%s-%s" (include "slipway.name" $root) (last .))) }}
{{- end -}}
labels:
  {{- merge (include "slipway.labels" . | fromYaml) ($own.podLabels | default dict) | toYaml | nindent 2 }}
{{- with $annotations }}
annotations:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end -}}

{{- define "slipway.podSpec" -}}
{{- $own := get (first .).Values (last .) -}}
serviceAccountName: {{ include "slipway.name" (first .) }}-{{ last . }}
enableServiceLinks: false
securityContext:
  {{- mergeOverwrite (include "slipway.podSecurityContext" . | fromYaml) ($own.podSecurityContext | default dict) | toYaml | nindent 2 }}
{{- with $own.priorityClassName }}
priorityClassName: {{ . | quote }}
{{- end }}
{{- with $own.nodeSelector }}
nodeSelector:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- with (first .).Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ . | quote }}
  {{- end }}
{{- end }}
{{- end -}}

{{- define "slipway.podSecurityContext" -}}
seccompProfile: {type: RuntimeDefault}
{{- if eq (last .) "controller" }}
# The image names a user, and OpenShift assigns another.
runAsNonRoot: true
{{- else }}
# Vendors' sockets and the host's files are root's.
runAsUser: 0
runAsGroup: 0
{{- $own := get (first .).Values (last .) }}
{{- $reboot := (first .).Values.reboot | default dict }}
{{- if and (eq (last .) "agent") $reboot.enabled }}
# The runtime's default profile lets a container signal only its own processes.
appArmorProfile: {type: Unconfined}
{{- end }}
{{- if or $own.socketPath (without $own.hostPaths "/run/slipway") $reboot.enabled $reboot.fileDirectories (include "slipway.holdsPods" (first .)) }}
# SELinux lets no ordinary container read the host's files, connect to its sockets, or signal its processes.
seLinuxOptions: {type: spc_t}
{{- end }}
{{- end }}
{{- end -}}

{{- define "slipway.container" -}}
{{- $image := (first .).Values.image -}}
{{- $own := get (first .).Values (last .) -}}
name: {{ last . }}
image: {{ $own.image | default (printf "%s/slipway-%s:%s" (trimSuffix "/" $image.registry) (last .) ($image.tag | default (first .).Chart.AppVersion)) | quote }}
imagePullPolicy: {{ $image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  readOnlyRootFilesystem: true
  allowPrivilegeEscalation: false
  capabilities:
    drop: [ALL]
    {{- if eq (last .) "scanner" }}
    # It reads files whatever their modes.
    add: [DAC_READ_SEARCH]
    {{- else if and (eq (last .) "agent") (include "slipway.reboots" (first .)) }}
    add: [KILL]
    {{- end }}
{{- with $own.resources }}
resources:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end -}}

{{/* Adds to an affinity what keeps a DaemonSet off the nodes that run none: EKS's Fargate nodes, and AKS's virtual nodes. Takes the affinity. */}}
{{- define "slipway.daemonAffinity" -}}
{{- $affinity := merge (deepCopy .) (dict "nodeAffinity" (dict "requiredDuringSchedulingIgnoredDuringExecution" (dict "nodeSelectorTerms" (list dict)))) }}
{{- range $term := $affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms }}
  {{- range $key, $value := dict "eks.amazonaws.com/compute-type" "fargate" "type" "virtual-kubelet" }}
    {{- $_ := set $term "matchExpressions" (append ($term.matchExpressions | default list) (dict "key" $key "operator" "NotIn" "values" (list $value))) }}
  {{- end }}
{{- end }}
{{- toYaml $affinity }}
{{- end -}}

{{/* Takes a list of directories, and gives as JSON those that need a mount. One inside another could not get one: the outer is read-only. */}}
{{- define "slipway.outermost" -}}
{{- $mounts := list -}}
{{- $dirs := list -}}
{{- range . }}{{ $dirs = append $dirs (printf "%s/" (clean .)) }}{{ end -}}
{{- range sortAlpha $dirs }}
  {{- if not (and $mounts (hasPrefix (printf "%s/" (last $mounts)) .)) }}{{ $mounts = append $mounts (clean .) }}{{ end }}
{{- end -}}
{{- toJson $mounts -}}
{{- end -}}
