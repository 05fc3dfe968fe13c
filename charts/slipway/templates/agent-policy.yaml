{{- /* Holds when a part of the Node is unchanged but for some fields. Takes (list PART FIELDS), so a field that Kubernetes adds later is covered. */ -}}
{{- define "slipway.unchangedBut" -}}
{{- $now := printf "dyn(object.%s)" (first .) }}{{ $was := printf "dyn(oldObject.%s)" (first .) }}{{ $free := toJson (rest .) -}}
{{ $now }}.all(k, k in {{ $free }} || k in {{ $was }} && {{ $now }}[k] == {{ $was }}[k]) && {{ $was }}.all(k, k in {{ $free }} || k in {{ $now }})
{{- end -}}

{{- /* The start of both policies' spec. */ -}}
{{- define "slipway.agentWrites" -}}
failurePolicy: Fail
matchConstraints:
  {{- include "slipway.matching" (list "{}" "{apiGroups: [''], apiVersions: [v1], operations: [UPDATE], resources: [nodes, nodes/status]}") | nindent 2 }}
matchConditions:
  - name: agent
    expression: request.userInfo.username == "system:serviceaccount:{{ .Release.Namespace }}:{{ include "slipway.name" . }}-agent"
variables:
  - name: taints
    expression: object.spec.?taints.orValue([])
  - name: oldTaints
    expression: oldObject.spec.?taints.orValue([])
  # The keys that this write lifts, besides the agent's default one.
  - name: lifted
    expression: variables.oldTaints.filter(t, !(t in variables.taints) && t.key != {{ quote .Values.agent.taintKey }}).map(t, t.key)
{{- end -}}

{{- if and (include "slipway.agentRuns" .) .Values.agent.confined }}
{{- $list := print (include "slipway.name" .) "-agent-taints" }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  {{- include "slipway.clusterMetadata" (list $ "agent") | nindent 2 }}
spec:
  {{- include "slipway.agentWrites" . | nindent 2 }}
  validations:
    - reason: Forbidden
      message: an agent may change only the Node that its pod runs on
      expression: request.userInfo.?extra[?"authentication.kubernetes.io/node-name"][?0].orValue("") == object.metadata.name
    - reason: Forbidden
      message: an agent may not change a Node's labels, annotations or other metadata
      expression: {{ include "slipway.unchangedBut" (list "metadata" "managedFields" "resourceVersion" "generation") | quote }}
    - reason: Forbidden
      message: an agent may change nothing in a Node's spec but its taints
      expression: {{ include "slipway.unchangedBut" (list "spec" "taints") | quote }}
    - reason: Forbidden
      message: an agent may lift a taint, and not add or alter one
      expression: variables.taints.all(t, t in variables.oldTaints)
    - reason: Forbidden
      message: an agent may change nothing in a Node's status but its gates' conditions, and those of rollouts
      expression: >-
        {{ include "slipway.unchangedBut" (list "status" "conditions") }} &&
        object.status.?conditions.orValue([]).filter(c, !c.type.matches("^slipway[.]sh/(gate|pod-hold|rollout)-")) ==
        oldObject.status.?conditions.orValue([]).filter(c, !c.type.matches("^slipway[.]sh/(gate|pod-hold|rollout)-"))
    # The policy below is skipped while its ConfigMap is missing. This right exists only as long as that does.
    - reason: Forbidden
      message: an agent may lift only {{ .Values.agent.taintKey }} until the controller has written ConfigMap {{ .Release.Namespace }}/{{ $list }}
      expression: >-
        size(variables.lifted) == 0 ||
        authorizer.group("").resource("configmaps").namespace({{ quote .Release.Namespace }}).name({{ quote $list }}).check("use").allowed()
---
{{ include "slipway.policyBinding" (list $ "agent") }}
{{- if .Values.readiness.enabled }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  {{- include "slipway.clusterMetadata" (list $ "agent-taints") | nindent 2 }}
spec:
  paramKind: {apiVersion: v1, kind: ConfigMap}
  {{- include "slipway.agentWrites" . | nindent 2 }}
  validations:
    - reason: Forbidden
      message: an agent may lift only a taint that a ReadinessGate names
      expression: variables.lifted.all(key, key in params.?data.?keys.orValue("").split("\n"))
---
{{ include "slipway.policyBinding" (list $ "agent-taints") }}
  # Deny would apply before the match on the user, and so refuse every kubelet.
  paramRef: {namespace: {{ quote .Release.Namespace }}, name: {{ $list }}, parameterNotFoundAction: Allow}
---
# The controller fills it, and binds the Role to the agents.
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "slipway.metadata" (list $ "agent-taints") | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "slipway.metadata" (list $ "agent-taints") | nindent 2 }}
rules:
  - {apiGroups: [""], resources: [configmaps], resourceNames: [{{ $list }}], verbs: [use]}
{{- end }}
{{- end }}
