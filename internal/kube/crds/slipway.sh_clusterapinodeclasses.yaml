---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.20.1
  name: clusterapinodeclasses.slipway.sh
spec:
  group: slipway.sh
  names:
    categories:
    - slipway
    - karpenter
    kind: ClusterAPINodeClass
    listKind: ClusterAPINodeClassList
    plural: clusterapinodeclasses
    singular: clusterapinodeclass
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.clusterName
      name: Cluster
      type: string
    - jsonPath: .spec.version
      name: Version
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          ClusterAPINodeClass describes the Machines that Cluster API can start for a
          NodePool. The objects that it names are in the management cluster, in the
          namespace that the controller was given.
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
            description: ClusterAPINodeClassSpec is what the class's Machines are
              made from.
            properties:
              bootstrapTemplate:
                description: |-
                  BootstrapTemplate is cloned for each Machine: a KubeadmConfigTemplate, for
                  example. It should have the kubelet register with the taint
                  karpenter.sh/unregistered:NoExecute.
                properties:
                  apiVersion:
                    description: APIVersion is the template's group and version, and
                      so that of its clones.
                    maxLength: 317
                    type: string
                    x-kubernetes-validations:
                    - message: must be a group and a version, such as bootstrap.cluster.x-k8s.io/v1beta2
                      rule: self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?/[a-z][a-z0-9]*$')
                  kind:
                    description: Kind is the template's. That of its clones is the
                      same without "Template".
                    maxLength: 63
                    type: string
                    x-kubernetes-validations:
                    - message: must be the kind of a template, such as KubeadmConfigTemplate
                      rule: self.matches('^[A-Za-z][A-Za-z0-9]*Template$')
                  name:
                    description: Name is the template's.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                required:
                - apiVersion
                - kind
                - name
                type: object
              clusterName:
                description: ClusterName names the Cluster that stands for this cluster.
                maxLength: 63
                minLength: 1
                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                type: string
              instanceTypes:
                description: InstanceTypes are the sizes of machine that the scheduler
                  chooses from.
                items:
                  description: ClusterAPIInstanceType is one size of machine.
                  properties:
                    capacity:
                      additionalProperties:
                        anyOf:
                        - type: integer
                        - type: string
                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                      description: |-
                        Capacity adds to the template's status.capacity, and overrules it. Between
                        them they must give cpu and memory. The default for pods is 110.
                      type: object
                    infrastructureTemplate:
                      description: 'InfrastructureTemplate is cloned for each Machine:
                        a VSphereMachineTemplate, for example.'
                      properties:
                        apiVersion:
                          description: APIVersion is the template's group and version,
                            and so that of its clones.
                          maxLength: 317
                          type: string
                          x-kubernetes-validations:
                          - message: must be a group and a version, such as bootstrap.cluster.x-k8s.io/v1beta2
                            rule: self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?/[a-z][a-z0-9]*$')
                        kind:
                          description: Kind is the template's. That of its clones
                            is the same without "Template".
                          maxLength: 63
                          type: string
                          x-kubernetes-validations:
                          - message: must be the kind of a template, such as KubeadmConfigTemplate
                            rule: self.matches('^[A-Za-z][A-Za-z0-9]*Template$')
                        name:
                          description: Name is the template's.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                          type: string
                      required:
                      - apiVersion
                      - kind
                      - name
                      type: object
                    labels:
                      additionalProperties:
                        type: string
                      description: |-
                        Labels go on the type's nodes. They overrule kubernetes.io/arch and
                        kubernetes.io/os, which come from the template's status.nodeInfo or are amd64
                        and linux, and karpenter.sh/capacity-type, which is on-demand.
                      maxProperties: 50
                      type: object
                    name:
                      description: |-
                        Name becomes the nodes' label node.kubernetes.io/instance-type. If a cloud
                        controller manager sets that label too, the two must agree.
                      maxLength: 63
                      pattern: ^[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                      type: string
                    overhead:
                      additionalProperties:
                        anyOf:
                        - type: integer
                        - type: string
                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                      description: |-
                        Overhead is the part of the capacity that pods cannot use. The default for
                        memory is 100Mi and 7.5% of it.
                      type: object
                    price:
                      description: |-
                        Price is what a machine costs an hour. The cheapest type that fits is
                        launched. The default is 0.03 for each CPU and 0.004 for each GiB of memory.
                      minimum: 0
                      type: number
                    zones:
                      description: |-
                        Zones are the Cluster's failure domains in which the type can run. The one
                        chosen becomes the node's label topology.kubernetes.io/zone. Where there are
                        no failure domains, give that label in Labels. A node without it is
                        consolidated only once it is empty.
                      items:
                        maxLength: 63
                        pattern: ^[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                        type: string
                      maxItems: 100
                      type: array
                      x-kubernetes-list-type: set
                  required:
                  - infrastructureTemplate
                  - name
                  type: object
                maxItems: 100
                minItems: 1
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              version:
                description: |-
                  Version is the kubelets' Kubernetes version, such as v1.36.1. Changing it
                  marks the class's nodes as drifted.
                maxLength: 255
                type: string
                x-kubernetes-validations:
                - message: must be a full version, such as v1.36.1
                  rule: self.matches('^v?(0|[1-9][0-9]*)([.](0|[1-9][0-9]*)){2}([-+][-0-9a-zA-Z_.+]+)?$')
            required:
            - bootstrapTemplate
            - clusterName
            - instanceTypes
            - version
            type: object
          status:
            description: ClusterAPINodeClassStatus says whether Machines of the class
              can be launched.
            properties:
              conditions:
                description: Conditions holds Ready. When that is False, its message
                  names all that is missing.
                items:
                  description: Condition aliases the upstream type and adds additional
                    helper methods
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              instanceTypes:
                description: InstanceTypes has the types as the scheduler sees them,
                  while the class is Ready.
                items:
                  description: ClusterAPIInstanceTypeStatus is an instance type with
                    its templates taken in.
                  properties:
                    allocatable:
                      additionalProperties:
                        anyOf:
                        - type: integer
                        - type: string
                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                      description: Allocatable is what pods can use of one machine.
                      type: object
                    name:
                      description: Name is the type's.
                      type: string
                    templateHash:
                      description: |-
                        TemplateHash is what a claim launched now gets as slipway.sh/template-hash.
                        One with another value has drifted.
                      type: string
                  required:
                  - allocatable
                  - name
                  - templateHash
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: the name becomes a label value on nodes, so it may have at most
            63 characters
          rule: size(self.metadata.name) <= 63
    served: true
    storage: true
    subresources:
      status: {}
