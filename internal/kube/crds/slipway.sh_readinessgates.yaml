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
          ReadinessGate keeps a taint on nodes until its probes pass there, and has the
          taint put back when that evidence no longer holds.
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
            description: ReadinessGateSpec says which taint waits for what.
            properties:
              mode:
                default: OncePerBoot
                description: Mode says whether an open gate is still probed.
                enum:
                - OncePerBoot
                - Continuous
                type: string
              nodeSelector:
                description: NodeSelector picks the nodes. Without one, the gate is
                  on every node.
                properties:
                  matchExpressions:
                    items:
                      description: SelectorRequirement is one of a Selector's expressions.
                      properties:
                        key:
                          maxLength: 317
                          type: string
                          x-kubernetes-validations:
                          - message: is not a label's key
                            rule: '!format.qualifiedName().validate(self).hasValue()'
                        operator:
                          description: A label selector operator is the set of operators
                            that can be used in a selector requirement.
                          enum:
                          - In
                          - NotIn
                          - Exists
                          - DoesNotExist
                          type: string
                        values:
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
                    maxProperties: 16
                    type: object
                    x-kubernetes-validations:
                    - message: has a key that is not a label's
                      rule: self.all(key, !format.qualifiedName().validate(key).hasValue())
                type: object
              owner:
                description: Owner names the component or team to turn to while the
                  gate is shut.
                maxLength: 128
                minLength: 1
                type: string
              periodSeconds:
                default: 10
                description: |-
                  PeriodSeconds is how often an open, continuous gate is probed, and the time
                  between results that count towards a threshold. A shut gate is probed several
                  times a second.
                format: int32
                maximum: 3600
                minimum: 1
                type: integer
              probes:
                description: Probes must all pass at once for the gate to open.
                items:
                  description: Probe is one piece of evidence about a node. It has
                    exactly one kind.
                  properties:
                    allocatable:
                      description: Allocatable passes if the Node has enough of a
                        resource.
                      properties:
                        minimum:
                          default: 1
                          format: int64
                          minimum: 1
                          type: integer
                        resource:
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
                          maxLength: 63
                          minLength: 1
                          type: string
                        requireCount:
                          default: true
                          description: |-
                            RequireCount also waits for the driver's limit of volumes, which the scheduler
                            needs. Turn it off for a driver that has none.
                          type: boolean
                      required:
                      - name
                      type: object
                    failureThreshold:
                      default: 3
                      description: FailureThreshold is how many failures in a row,
                        a period apart, shut a continuous gate.
                      format: int32
                      minimum: 1
                      type: integer
                    file:
                      description: File passes if the path exists.
                      properties:
                        path:
                          description: Path is as the host names it. The agent must
                            have its directory mounted.
                          maxLength: 512
                          type: string
                          x-kubernetes-validations:
                          - message: must be an absolute path, without ..
                            rule: self.startsWith('/') && !self.matches('/[.][.](/|$)')
                      required:
                      - path
                      type: object
                    grpc:
                      description: GRPC passes if the standard health service answers
                        SERVING.
                      properties:
                        host:
                          default: 127.0.0.1
                          description: Host is a loopback address, or NodeIP for the
                            Node's InternalIP.
                          enum:
                          - 127.0.0.1
                          - ::1
                          - NodeIP
                          type: string
                        port:
                          format: int32
                          maximum: 65535
                          minimum: 1
                          type: integer
                        service:
                          description: Service is empty for the server as a whole.
                          maxLength: 253
                          type: string
                      required:
                      - port
                      type: object
                    http:
                      description: HTTP passes if a GET is answered with a 2xx status.
                      properties:
                        host:
                          default: 127.0.0.1
                          description: Host is a loopback address, or NodeIP for the
                            Node's InternalIP.
                          enum:
                          - 127.0.0.1
                          - ::1
                          - NodeIP
                          type: string
                        path:
                          default: /
                          description: Path may have a query.
                          maxLength: 512
                          type: string
                          x-kubernetes-validations:
                          - message: must be the path of a URL, such as /healthz
                            rule: self.matches('^/([^%#\\s]|%[0-9a-fA-F]{2})*$')
                        port:
                          format: int32
                          maximum: 65535
                          minimum: 1
                          type: integer
                        scheme:
                          default: HTTP
                          description: Scheme HTTPS accepts any certificate, as the
                            kubelet's probes do.
                          enum:
                          - HTTP
                          - HTTPS
                          type: string
                      required:
                      - port
                      type: object
                    nodeCondition:
                      description: NodeCondition passes if the Node has the condition.
                      properties:
                        status:
                          default: "True"
                          enum:
                          - "True"
                          - "False"
                          type: string
                        type:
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
                          description: Namespace is required, so that no other tenant's
                            pod can open the gate.
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        selector:
                          description: |-
                            Selector is written like any label selector. It has bounds, so that the API
                            server can check it.
                          properties:
                            matchExpressions:
                              items:
                                description: SelectorRequirement is one of a Selector's
                                  expressions.
                                properties:
                                  key:
                                    maxLength: 317
                                    type: string
                                    x-kubernetes-validations:
                                    - message: is not a label's key
                                      rule: '!format.qualifiedName().validate(self).hasValue()'
                                  operator:
                                    description: A label selector operator is the
                                      set of operators that can be used in a selector
                                      requirement.
                                    enum:
                                    - In
                                    - NotIn
                                    - Exists
                                    - DoesNotExist
                                    type: string
                                  values:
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
                      description: SuccessThreshold is how many passes in a row, a
                        period apart, open the gate.
                      format: int32
                      minimum: 1
                      type: integer
                    tcp:
                      description: TCP passes if the port accepts a connection.
                      properties:
                        host:
                          default: 127.0.0.1
                          description: Host is a loopback address, or NodeIP for the
                            Node's InternalIP.
                          enum:
                          - 127.0.0.1
                          - ::1
                          - NodeIP
                          type: string
                        port:
                          format: int32
                          maximum: 65535
                          minimum: 1
                          type: integer
                      required:
                      - port
                      type: object
                    timeoutSeconds:
                      default: 1
                      description: TimeoutSeconds bounds one attempt.
                      format: int32
                      maximum: 60
                      minimum: 1
                      type: integer
                    unixSocket:
                      description: UnixSocket passes if the socket accepts a connection.
                      properties:
                        path:
                          description: Path is as the host names it. The agent must
                            have its directory mounted.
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
                description: Taint is lifted once every gate on the node that names
                  its key is open.
                properties:
                  key:
                    description: Key may be a vendor's, but not one of Kubernetes'
                      or Karpenter's own.
                    maxLength: 317
                    type: string
                    x-kubernetes-validations:
                    - message: must be a taint's key, such as example.com/not-ready,
                        with no value or effect
                      rule: '!format.qualifiedName().validate(self).hasValue()'
                    - message: is one of Kubernetes' own taints; of those, only keys
                        under readiness.k8s.io/ may be gated
                      rule: self.startsWith('readiness.k8s.io/') || !self.matches('^([^/]*[.])?(kubernetes[.]io|k8s[.]io)/|^(ToBeDeletedBy|DeletionCandidateOf)ClusterAutoscaler$')
                    - message: is one of Karpenter's own taints
                      rule: '!self.matches(''^([^/]*[.])?karpenter[.]sh/'')'
                    - message: is immutable; make another gate
                      rule: self == oldSelf
                  value:
                    description: Value is given to a restored taint, for daemons that
                      tolerate it by value.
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
            description: ReadinessGateStatus sums the gate up. Each Node has its own
              state, as a condition.
            properties:
              observedGeneration:
                description: ObservedGeneration is the generation whose selector the
                  counts are for.
                format: int64
                type: integer
              open:
                description: Open counts the selected nodes on which the gate is open.
                format: int32
                type: integer
              shut:
                description: Shut counts the other selected nodes.
                format: int32
                type: integer
              shutNodes:
                description: ShutNodes has some of the shut nodes, the withheld ones
                  first.
                items:
                  description: ShutNode says why a gate is shut on one node.
                  properties:
                    message:
                      type: string
                    name:
                      type: string
                    reason:
                      type: string
                    withheldBy:
                      description: WithheldBy is FleetLimit or DryRun if the node
                        is due to get the taint back.
                      type: string
                  required:
                  - message
                  - name
                  - reason
                  type: object
                maxItems: 10
                type: array
                x-kubernetes-list-type: atomic
              withheld:
                description: |-
                  Withheld counts the shut nodes that are due to get the taint back and have
                  not, because of the fleet-wide limit or a dry run.
                format: int32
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
