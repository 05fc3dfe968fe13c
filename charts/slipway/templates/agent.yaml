{{- if include "slipway.agentRuns" . -}}
{{- $this := list $ "agent" -}}
{{- $fileDirectories := dig "fileDirectories" list (.Values.reboot | default dict) | default list -}}
{{- $mounts := include "slipway.outermost" (concat .Values.agent.hostPaths $fileDirectories) | fromJsonArray -}}
{{- $holdMounts := ternary dict (dict "state" "/var/lib/slipway/hold" "nri" "/var/run/nri") (empty (include "slipway.holdsPods" .)) -}}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  {{- include "slipway.metadata" $this | nindent 2 }}
spec:
  updateStrategy:
    rollingUpdate:
      maxUnavailable: 10%
  selector:
    matchLabels:
      {{- include "slipway.selector" $this | nindent 6 }}
  template:
    metadata:
      {{- include "slipway.podMetadata" $this | nindent 6 }}
    spec:
      {{- include "slipway.podSpec" $this | nindent 6 }}
      # It has to run before any CNI does, on a node that nothing else may use yet.
      hostNetwork: true
      {{- if include "slipway.reboots" . }}
      # It signals systemd.
      hostPID: true
      {{- end }}
      dnsPolicy: Default
      tolerations:
        - operator: Exists
      affinity:
        {{- include "slipway.daemonAffinity" (.Values.agent.affinity | default dict) | nindent 8 }}
      containers:
        - {{ include "slipway.container" $this | indent 10 | trim }}
          args:
            {{- if .Values.agent.socketPath }}
            - {{ print "--taint-key=" .Values.agent.taintKey | quote }}
            - {{ print "--socket-path=/host" (clean .Values.agent.socketPath) | quote }}
            {{- end }}
            {{- if .Values.readiness.enabled }}
            - --gates
            - --pod={{ .Release.Namespace }}/$(POD_NAME)
            {{- end }}
            {{- with $holdMounts }}
            - --hold-pods
            - --hold-state-dir=/hold{{ .state }}
            - --nri-socket=/hold{{ .nri }}/nri.sock
            {{- end }}
            {{- if include "slipway.reboots" . }}
            - --reboot
            {{- end }}
            {{- if $fileDirectories }}
            - --report-files
            {{- end }}
            - --host-root=/host
            - --health-probe-bind-address=127.0.0.1:{{ .Values.agent.healthPort }}
            - --log-level={{ .Values.logLevel }}
            {{- range .Values.agent.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef: {apiVersion: v1, fieldPath: spec.nodeName}
            - name: POD_NAME
              valueFrom:
                fieldRef: {apiVersion: v1, fieldPath: metadata.name}
            {{- with .Values.agent.env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          # It fails once a daemon's directory is replaced, which only a new container can see.
          livenessProbe:
            httpGet: {host: 127.0.0.1, port: {{ .Values.agent.healthPort }}, path: /healthz}
            periodSeconds: 5
            timeoutSeconds: 10
          readinessProbe:
            httpGet: {host: 127.0.0.1, port: {{ .Values.agent.healthPort }}, path: /readyz}
            periodSeconds: 5
            timeoutSeconds: 5
      {{- if or $mounts $holdMounts }}
          volumeMounts:
            {{- range $at, $dir := $mounts }}
            - {name: host-{{ $at }}, mountPath: {{ print "/host" $dir | quote }}, readOnly: true}
            {{- end }}
            {{- range $name, $dir := $holdMounts }}
            - {name: hold-{{ $name }}, mountPath: /hold{{ $dir }}, readOnly: {{ eq $name "nri" }}}
            {{- end }}
      volumes:
        {{- range $name, $dir := $holdMounts }}
        - name: hold-{{ $name }}
          hostPath: {path: {{ $dir }}, type: DirectoryOrCreate}
        {{- end }}
        {{- range $at, $dir := $mounts }}
        # The daemon that serves there may start later.
        - name: host-{{ $at }}
          hostPath: {path: {{ quote $dir }}, type: DirectoryOrCreate}
        {{- end }}
      {{- end }}
{{- end }}
