{{- /* Rules that span several values. values.schema.json has the rest. */ -}}
{{- with .Values }}
  {{- if and (eq .provider "remote") (not .remote.url) }}
    {{- fail "provider remote needs remote.url, the address of your service" }}
  {{- end }}
  {{- if and (ne .provider "remote") (or .remote.url .remote.tokenSecret.name .remote.caSecret.name) }}
    {{- fail "remote.* has no effect unless provider is remote" }}
  {{- end }}
  {{- if and (eq .provider "clusterapi") (not .clusterapi.namespace) }}
    {{- fail "provider clusterapi needs clusterapi.namespace, the namespace of your Cluster" }}
  {{- end }}
  {{- if and (ne .provider "clusterapi") (or .clusterapi.namespace .clusterapi.kubeconfigSecret.name) }}
    {{- fail "clusterapi.* has no effect unless provider is clusterapi" }}
  {{- end }}
  {{- if and (hasPrefix "http://" .remote.url) (not .remote.allowPlainHTTP) }}
    {{- fail "remote.url is plain HTTP; use https, or set remote.allowPlainHTTP" }}
  {{- end }}
  {{- if and .watchdog.enabled (ne .provider "none") }}
    {{- fail "watchdog.enabled is for provider none; with a provider the deadline is enforced anyway" }}
  {{- end }}
  {{- if and (dig "metrics" "certSecret" "" .monitoring) (not (include "slipway.secureMetrics" $)) }}
    {{- fail "monitoring.metrics.certSecret has no effect unless monitoring.metrics.secure is true" }}
  {{- end }}
  {{- if and (include "slipway.holdsPods" $) (not (and .agent.enabled .readiness.enabled)) }}
    {{- fail "readiness.holdPods.enabled needs readiness.enabled and agent.enabled" }}
  {{- end }}
  {{- if eq (dig "holdPods" "pluginDirectory" "" .readiness | clean) "/" }}
    {{- fail "readiness.holdPods.pluginDirectory may not be /; give the runtime's plugin_path" }}
  {{- end }}
  {{- $reboot := .reboot | default dict }}
  {{- if and (or $reboot.enabled $reboot.fileDirectories) (not (and .agent.enabled .maintenance.enabled)) }}
    {{- fail "reboot.* needs agent.enabled and maintenance.enabled" }}
  {{- end }}
  {{- if and $reboot.fileDirectories (not .agent.confined) }}
    {{- fail "reboot.fileDirectories needs agent.confined; otherwise one agent could make any node due for a reboot" }}
  {{- end }}
  {{- range $reboot.fileDirectories }}
    {{- if eq (clean .) "/" }}
      {{- fail "reboot.fileDirectories may not have /; list only the directories of the files" }}
    {{- end }}
  {{- end }}
  {{- if and (include "slipway.runsTasks" $) (not .maintenance.enabled) }}
    {{- fail "maintenance.tasks.enabled has no effect unless maintenance.enabled is true" }}
  {{- end }}
  {{- $state := printf "%s/" (clean .scanner.stateDir) }}
  {{- range .scanner.hostPaths }}
    {{- if eq (clean .) "/" }}
      {{- fail "scanner.hostPaths may not have /; list the directories that the rules name" }}
    {{- end }}
    {{- if hasPrefix $state (printf "%s/" (clean .)) }}
      {{- fail (printf "scanner.stateDir is writable, and may not hold %s of scanner.hostPaths" .) }}
    {{- end }}
  {{- end }}
  {{- if .agent.enabled }}
    {{- $socket := clean .agent.socketPath }}
    {{- $mounted := false }}
    {{- range .agent.hostPaths }}
      {{- if eq (clean .) "/" }}
        {{- fail "agent.hostPaths may not have /; list only the directories that the agent needs" }}
      {{- end }}
      {{- $mounted = or $mounted (hasPrefix (printf "%s/" (clean .)) $socket) }}
    {{- end }}
    {{- if and .agent.socketPath (not $mounted) }}
      {{- fail (printf "agent.socketPath %s is in none of agent.hostPaths; add %s to them, or make it empty" $socket (dir $socket)) }}
    {{- end }}
  {{- end }}
{{- end }}
