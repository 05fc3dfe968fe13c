{{- /* It is apart from the agent, which must start even where the plugin directory cannot be created. It has the agent's image, account and settings. */ -}}
{{- if include "slipway.holdsPods" . -}}
{{- $this := list $ "hold-installer" }}{{ $agent := list $ "agent" -}}
{{- $plugins := dig "holdPods" "pluginDirectory" "/opt/nri/plugins" .Values.readiness | clean -}}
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
      {{- merge (dict "labels" (include "slipway.selector" $this | fromYaml)) (include "slipway.podMetadata" $agent | fromYaml) | toYaml | nindent 6 }}
    spec:
      {{- include "slipway.podSpec" $agent | nindent 6 }}
      hostNetwork: true
      dnsPolicy: Default
      tolerations:
        - operator: Exists
      affinity:
        {{- include "slipway.daemonAffinity" (.Values.agent.affinity | default dict) | nindent 8 }}
      containers:
        - {{ include "slipway.container" $agent | indent 10 | trim }}
          args:
            - {{ print "--install-hold-plugin=/host" $plugins | quote }}
            - --hold-state-dir=/state
            - --daemonset={{ .Release.Namespace }}/{{ include "slipway.name" . }}-hold-installer
            - --log-level={{ .Values.logLevel }}
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef: {apiVersion: v1, fieldPath: spec.nodeName}
            {{- with .Values.agent.env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          volumeMounts:
            - {name: plugins, mountPath: {{ print "/host" $plugins | quote }}}
            - {name: state, mountPath: /state}
      volumes:
        - name: plugins
          hostPath: {path: {{ quote $plugins }}, type: DirectoryOrCreate}
        - name: state
          hostPath: {path: /var/lib/slipway/hold, type: DirectoryOrCreate}
{{- end }}
