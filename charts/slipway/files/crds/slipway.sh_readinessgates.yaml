---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.20.1
  name: readinessgates.slipway.sh
spec:
  group: slipway.sh
  names:
    categories:
    - slipway
    kind: ReadinessGate
    listKind: ReadinessGateList
    plural: readinessgates
    singular: readinessgate
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.taint.key
      name: Taint
      type: string
    - jsonPath: .spec.mode
      name: Mode
      type: string
    - jsonPath: .status.open
      name: Open
      type: integer
    - jsonPath: .status.shut
      name: Shut
      type: integer
    - jsonPath: .status.withheld
      name: Withheld
      type: integer
    - jsonPath: .status.stranded
      name: Stranded
      type: integer
    - jsonPath: .status.warning
      name: Warning
      priority: 1
      type: string
    - jsonPath: .spec.owner
      name: Owner
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          ReadinessGate keeps a taint on each selected Node until the gate's probes pass on that Node. The gate is then open,
          and the agent removes the taint. The taint is restored if the node reboots, if its agent is gone, or if a probe of a
          Continuous gate fails.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: Spec describes the taint, and the probes that must pass before
              it is removed.
            properties:
              holdPods:
                description: |-
                  HoldPods, if present, also keeps the pods that are already bound to a node from starting after a reboot, until the
                  gate has opened. It needs the chart's readiness.holdPods.enabled, and a container runtime with NRI.
                properties:
                  timeout:
                    default: 10m
                    description: Timeout is how long after the first pod was held
                      all pods are let go, although the gate has not opened. Defaults
                      to 10m.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration from a second to two hours, such
                        as 10m
                      rule: self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') && duration(self)
                        >= duration('1s') && duration(self) <= duration('2h')
                type: object
              mode:
                default: OncePerBoot
                description: |-
                  Mode is OncePerBoot, to stop probing an open gate until the node reboots, or Continuous, to keep probing and
                  shut the gate when a probe fails. Defaults to OncePerBoot.
                enum:
                - OncePerBoot
                - Continuous
                type: string
              nodeSelector:
                description: NodeSelector selects the Nodes that the gate applies
                  to. An empty selector selects every Node.
                properties:
                  matchExpressions:
                    description: MatchExpressions lists requirements that an object's
                      labels must all meet.
                    items:
                      description: SelectorRequirement is a requirement on one label.
                      properties:
                        key:
                          description: Key is the label key that the requirement applies
                            to.
                          maxLength: 317
                          type: string
                          x-kubernetes-validations:
                          - message: is not a label's key
                            rule: '!format.qualifiedName().validate(self).hasValue()'
                        operator:
                          description: Operator is In, NotIn, Exists or DoesNotExist.
                          enum:
                          - In
                          - NotIn
                          - Exists
                          - DoesNotExist
                          type: string
                        values:
                          description: Values lists the label values for In and NotIn.
                            It must be empty for Exists and DoesNotExist.
                          items:
                            description: LabelValue is the value of a label or a taint.
                            maxLength: 63
                            pattern: ^(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])?$
                            type: string
                          maxItems: 256
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - key
                      - operator
                      type: object
                      x-kubernetes-validations:
                      - fieldPath: .values
                        message: In and NotIn need values, and the other operators
                          take none
                        rule: (self.operator in ['In', 'NotIn']) == (has(self.values)
                          && size(self.values) > 0)
                    maxItems: 16
                    type: array
                    x-kubernetes-list-type: atomic
                  matchLabels:
                    additionalProperties:
                      description: LabelValue is the value of a label or a taint.
                      maxLength: 63
                      pattern: ^(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])?$
                      type: string
                    description: MatchLabels lists labels that an object must all
                      have, with these values.
                    maxProperties: 16
                    type: object
                    x-kubernetes-validations:
                    - message: has a key that is not a label's
                      rule: self.all(key, !format.qualifiedName().validate(key).hasValue())
                type: object
              owner:
                description: Owner names the component or team to contact while the
                  gate is shut.
                maxLength: 128
                minLength: 1
                type: string
              periodSeconds:
                default: 10
                description: |-
                  PeriodSeconds is the time in seconds between probes of an open Continuous gate. It is also the time between the
                  results that count towards a success or failure threshold. A shut gate is probed several times a second.
                  Defaults to 10.
                format: int32
                maximum: 3600
                minimum: 1
                type: integer
              probes:
                description: Probes lists the checks to run on the node. The gate
                  opens when all of them pass at the same time.
                items:
                  description: |-
                    Probe is one check that the agent runs on a node. Set exactly one of unixSocket, tcp, http, grpc, file, pod,
                    nodeCondition, csiDriver and allocatable.
                  properties:
                    allocatable:
                      description: Allocatable passes if the Node has at least the
                        given allocatable amount of a resource.
                      properties:
                        minimum:
                          default: 1
                          description: Minimum is the smallest allocatable amount
                            that passes. Defaults to 1.
                          format: int64
                          minimum: 1
                          type: integer
                        resource:
                          description: Resource is the name of the resource, such
                            as nvidia.com/gpu.
                          maxLength: 317
                          type: string
                          x-kubernetes-validations:
                          - message: must be a resource's name, such as nvidia.com/gpu
                            rule: '!format.qualifiedName().validate(self).hasValue()'
                      required:
                      - resource
                      type: object
                    csiDriver:
                      description: CSIDriver passes if the node's CSINode lists the
                        driver.
                      properties:
                        name:
                          description: Name is the name of the CSI driver, as it appears
                            in the CSINode.
                          maxLength: 63
                          minLength: 1
                          type: string
                        requireCount:
                          default: true
                          description: |-
                            RequireCount also waits until the CSINode reports the driver's volume limit, which the scheduler needs. Set it
                            to false for a driver that has no limit. Defaults to true.
                          type: boolean
                      required:
                      - name
                      type: object
                    failureThreshold:
                      default: 3
                      description: |-
                        FailureThreshold is the number of consecutive failures, periodSeconds apart, that shut a Continuous gate.
                        Defaults to 3.
                      format: int32
                      maximum: 2147483647
                      minimum: 1
                      type: integer
                    file:
                      description: File passes if the path exists.
                      properties:
                        path:
                          description: Path is the absolute path on the host. Its
                            directory must be mounted into the agent's pod.
                          maxLength: 512
                          type: string
                          x-kubernetes-validations:
                          - message: must be an absolute path, without ..
                            rule: self.startsWith('/') && !self.matches('/[.][.](/|$)')
                      required:
                      - path
                      type: object
                    grpc:
                      description: GRPC passes if the standard gRPC health service
                        returns SERVING.
                      properties:
                        host:
                          default: 127.0.0.1
                          description: 'Host is the address to connect to: 127.0.0.1,
                            ::1, or NodeIP for the Node''s InternalIP. Defaults to
                            127.0.0.1.'
                          enum:
                          - 127.0.0.1
                          - ::1
                          - NodeIP
                          type: string
                        port:
                          description: Port is the port number to connect to.
                          format: int32
                          maximum: 65535
                          minimum: 1
                          type: integer
                        service:
                          description: Service is the name of the service to check.
                            Leave it empty to check the server as a whole.
                          maxLength: 253
                          type: string
                      required:
                      - port
                      type: object
                    http:
                      description: HTTP passes if a GET request returns a 2xx status.
                      properties:
                        host:
                          default: 127.0.0.1
                          description: 'Host is the address to connect to: 127.0.0.1,
                            ::1, or NodeIP for the Node''s InternalIP. Defaults to
                            127.0.0.1.'
                          enum:
                          - 127.0.0.1
                          - ::1
                          - NodeIP
                          type: string
                        path:
                          default: /
                          description: Path is the URL path to request, and may include
                            a query. Defaults to "/".
                          maxLength: 512
                          type: string
                          x-kubernetes-validations:
                          - message: must be the path of a URL, such as /healthz
                            rule: self.matches('^/([^%#\\s]|%[0-9a-fA-F]{2})*$')
                        port:
                          description: Port is the port number to connect to.
                          format: int32
                          maximum: 65535
                          minimum: 1
                          type: integer
                        scheme:
                          default: HTTP
                          description: |-
                            Scheme is HTTP or HTTPS. With HTTPS, the certificate is not verified, as in the kubelet's probes. Defaults to
                            HTTP.
                          enum:
                          - HTTP
                          - HTTPS
                          type: string
                      required:
                      - port
                      type: object
                    nodeCondition:
                      description: NodeCondition passes if the Node has the given
                        condition with the given status.
                      properties:
                        status:
                          default: "True"
                          description: 'Status is the status that the condition must
                            have: "True" or "False". Defaults to "True".'
                          enum:
                          - "True"
                          - "False"
                          type: string
                        type:
                          description: Type is the type of the Node condition.
                          maxLength: 317
                          minLength: 1
                          type: string
                      required:
                      - type
                      type: object
                    pod:
                      description: Pod passes if a matching pod on the node is Ready.
                      properties:
                        namespace:
                          description: Namespace is the namespace of the pods. It
                            is required, so that another tenant's pod cannot open
                            the gate.
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        selector:
                          description: Selector selects the pods by label. It must
                            not be empty.
                          properties:
                            matchExpressions:
                              description: MatchExpressions lists requirements that
                                an object's labels must all meet.
                              items:
                                description: SelectorRequirement is a requirement
                                  on one label.
                                properties:
                                  key:
                                    description: Key is the label key that the requirement
                                      applies to.
                                    maxLength: 317
                                    type: string
                                    x-kubernetes-validations:
                                    - message: is not a label's key
                                      rule: '!format.qualifiedName().validate(self).hasValue()'
                                  operator:
                                    description: Operator is In, NotIn, Exists or
                                      DoesNotExist.
                                    enum:
                                    - In
                                    - NotIn
                                    - Exists
                                    - DoesNotExist
                                    type: string
                                  values:
                                    description: Values lists the label values for
                                      In and NotIn. It must be empty for Exists and
                                      DoesNotExist.
                                    items:
                                      description: LabelValue is the value of a label
                                        or a taint.
                                      maxLength: 63
                                      pattern: ^(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])?$
                                      type: string
                                    maxItems: 256
                                    type: array
                                    x-kubernetes-list-type: atomic
                                required:
                                - key
                                - operator
                                type: object
                                x-kubernetes-validations:
                                - fieldPath: .values
                                  message: In and NotIn need values, and the other
                                    operators take none
                                  rule: (self.operator in ['In', 'NotIn']) == (has(self.values)
                                    && size(self.values) > 0)
                              maxItems: 16
                              type: array
                              x-kubernetes-list-type: atomic
                            matchLabels:
                              additionalProperties:
                                description: LabelValue is the value of a label or
                                  a taint.
                                maxLength: 63
                                pattern: ^(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])?$
                                type: string
                              description: MatchLabels lists labels that an object
                                must all have, with these values.
                              maxProperties: 16
                              type: object
                              x-kubernetes-validations:
                              - message: has a key that is not a label's
                                rule: self.all(key, !format.qualifiedName().validate(key).hasValue())
                          type: object
                          x-kubernetes-validations:
                          - message: may not be empty
                            rule: has(self.matchLabels) && size(self.matchLabels)
                              > 0 || has(self.matchExpressions) && size(self.matchExpressions)
                              > 0
                      required:
                      - namespace
                      - selector
                      type: object
                    successThreshold:
                      default: 1
                      description: |-
                        SuccessThreshold is the number of consecutive successes, periodSeconds apart, that are needed to open the gate.
                        Defaults to 1.
                      format: int32
                      maximum: 2147483647
                      minimum: 1
                      type: integer
                    tcp:
                      description: TCP passes if the port accepts a connection.
                      properties:
                        host:
                          default: 127.0.0.1
                          description: 'Host is the address to connect to: 127.0.0.1,
                            ::1, or NodeIP for the Node''s InternalIP. Defaults to
                            127.0.0.1.'
                          enum:
                          - 127.0.0.1
                          - ::1
                          - NodeIP
                          type: string
                        port:
                          description: Port is the port number to connect to.
                          format: int32
                          maximum: 65535
                          minimum: 1
                          type: integer
                      required:
                      - port
                      type: object
                    timeoutSeconds:
                      default: 1
                      description: TimeoutSeconds is the timeout of one attempt, in
                        seconds. Defaults to 1.
                      format: int32
                      maximum: 60
                      minimum: 1
                      type: integer
                    unixSocket:
                      description: UnixSocket passes if the socket accepts a connection.
                      properties:
                        path:
                          description: Path is the absolute path on the host. Its
                            directory must be mounted into the agent's pod.
                          maxLength: 512
                          type: string
                          x-kubernetes-validations:
                          - message: must be an absolute path, without ..
                            rule: self.startsWith('/') && !self.matches('/[.][.](/|$)')
                      required:
                      - path
                      type: object
                      x-kubernetes-validations:
                      - fieldPath: .path
                        message: may have at most 102 characters, or the agent could
                          not connect to it
                        rule: size(self.path) <= 102
                  type: object
                  x-kubernetes-validations:
                  - message: needs exactly one of unixSocket, tcp, http, grpc, file,
                      pod, nodeCondition, csiDriver and allocatable
                    rule: '[has(self.unixSocket), has(self.tcp), has(self.http), has(self.grpc),
                      has(self.file), has(self.pod), has(self.nodeCondition), has(self.csiDriver),
                      has(self.allocatable)].exists_one(set, set)'
                maxItems: 16
                minItems: 1
                type: array
                x-kubernetes-list-type: atomic
              taint:
                description: |-
                  Taint is the taint that the gate controls. It is removed from a Node once all of the Node's gates with this
                  taint key are open.
                properties:
                  key:
                    description: |-
                      Key is the taint key. It may belong to a vendor, but not to Karpenter or Kubernetes, except for keys under
                      readiness.k8s.io/ and under Cluster Autoscaler's prefixes for startup and status taints. It is immutable.
                    maxLength: 317
                    type: string
                    x-kubernetes-validations:
                    - message: must be a taint's key, such as example.com/not-ready,
                        with no value or effect
                      rule: '!format.qualifiedName().validate(self).hasValue()'
                    - message: is one of Kubernetes' own taints; of those, only keys
                        under readiness.k8s.io/, and the startup and status taints
                        of Cluster Autoscaler, may be gated
                      rule: self.matches('^(readiness[.]k8s[.]io|(startup|ignore|status)-taint[.]cluster-autoscaler[.]kubernetes[.]io)/')
                        || !self.matches('^([^/]*[.])?(kubernetes[.]io|k8s[.]io)/|^(ToBeDeletedBy|DeletionCandidateOf)ClusterAutoscaler$')
                    - message: is one of Karpenter's own taints
                      rule: '!self.matches(''^([^/]*[.])?karpenter[.]sh/'')'
                    - message: is immutable; make another gate
                      rule: self == oldSelf
                  value:
                    description: Value is the value that the taint gets when it is
                      restored. Set it if daemons tolerate the taint by value.
                    maxLength: 63
                    pattern: ^(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])?$
                    type: string
                required:
                - key
                type: object
            required:
            - owner
            - probes
            - taint
            type: object
          status:
            description: Status counts the Nodes on which the gate is open and shut.
            properties:
              holdPods:
                description: HoldPods says where spec.holdPods works. It is absent
                  if that is.
                properties:
                  holding:
                    description: Holding is the number of Nodes whose pods wait for
                      the gate now.
                    format: int32
                    maximum: 2147483647
                    minimum: -2147483648
                    type: integer
                  nodes:
                    description: Nodes lists up to 10 of the Nodes that count as released
                      or not held.
                    items:
                      description: UnheldNode says why a gate does not hold the pods
                        of one node.
                      properties:
                        message:
                          description: Message is a human-readable explanation.
                          type: string
                        name:
                          description: Name is the name of the Node.
                          type: string
                        reason:
                          description: Reason is that of the Node's hold condition,
                            or NoReport if it has none.
                          type: string
                      required:
                      - message
                      - name
                      - reason
                      type: object
                    maxItems: 10
                    type: array
                    x-kubernetes-list-type: atomic
                  notHeld:
                    description: NotHeld is the number of Nodes whose pods would not
                      be held after a reboot, such as those without NRI.
                    format: int32
                    maximum: 2147483647
                    minimum: -2147483648
                    type: integer
                  released:
                    description: Released is the number of Nodes whose pods were let
                      go in the current boot before the gate had opened.
                    format: int32
                    maximum: 2147483647
                    minimum: -2147483648
                    type: integer
                type: object
              observedGeneration:
                description: ObservedGeneration is the metadata.generation whose nodeSelector
                  the counts were computed for.
                format: int64
                type: integer
              open:
                description: Open is the number of selected Nodes on which the gate
                  is open.
                format: int32
                maximum: 2147483647
                minimum: -2147483648
                type: integer
              shut:
                description: Shut is the number of selected Nodes on which the gate
                  is not open.
                format: int32
                maximum: 2147483647
                minimum: -2147483648
                type: integer
              shutNodes:
                description: ShutNodes lists up to 10 of the Nodes on which the gate
                  is shut. Nodes whose taint is withheld come first.
                items:
                  description: ShutNode says why a gate is shut on one node.
                  properties:
                    message:
                      description: Message is a human-readable explanation of why
                        the gate is shut.
                      type: string
                    name:
                      description: Name is the name of the Node.
                      type: string
                    reason:
                      description: 'Reason says why the gate is shut: NotYetOpen,
                        Rebooted, ProbeFailed, AgentGone or NoReport.'
                      type: string
                    withheldBy:
                      description: |-
                        WithheldBy says why the Node's taint has not been restored although it should be: FleetLimit or DryRun. It is
                        empty if no taint is withheld.
                      type: string
                  required:
                  - message
                  - name
                  - reason
                  type: object
                maxItems: 10
                type: array
                x-kubernetes-list-type: atomic
              stranded:
                description: |-
                  Stranded is the number of Nodes that have the gate's taint, and that no gate with that taint selects. No gate will remove
                  the taint from them.
                format: int32
                maximum: 2147483647
                minimum: -2147483648
                type: integer
              warning:
                description: Warning says that the gate strands Nodes, selects none,
                  or cannot hold the pods of some.
                type: string
              withheld:
                description: |-
                  Withheld is the number of shut Nodes whose taint should be restored but has not been, because of the fleet-wide
                  limit or dry-run mode.
                format: int32
                maximum: 2147483647
                minimum: -2147483648
                type: integer
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: metadata.name becomes part of a condition's type, so it may have
            at most 58 characters
          rule: size(self.metadata.name) <= 58
        - fieldPath: .spec.probes
          message: a gate cannot wait for its own condition
          rule: self.spec.probes.all(p, !has(p.nodeCondition) || p.nodeCondition.type
            != 'slipway.sh/gate-' + self.metadata.name)
    served: true
    storage: true
    subresources:
      status: {}
