---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.20.1
  name: fileintegrities.slipway.sh
spec:
  group: slipway.sh
  names:
    categories:
    - slipway
    kind: FileIntegrity
    listKind: FileIntegrityList
    plural: fileintegrities
    singular: fileintegrity
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.nodes
      name: Nodes
      type: integer
    - jsonPath: .status.succeeded
      name: Succeeded
      type: integer
    - jsonPath: .status.failed
      name: Failed
      type: integer
    - jsonPath: .status.errored
      name: Errored
      type: integer
    - jsonPath: .status.held
      name: Held
      type: integer
    - jsonPath: .status.overlapping
      name: Overlapping
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          FileIntegrity has the files of some nodes compared with a baseline, by AIDE.
          A node that several select follows the oldest.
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
            default: {}
            description: FileIntegritySpec says which files are watched, and where.
            properties:
              interval:
                default: 15m
                description: Interval is from the end of one scan to the start of
                  the next. Up to a fifth is added at random.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a duration from a second to a year, such as 15m
                  rule: self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') && duration(self)
                    >= duration('1s') && duration(self) <= duration('8760h')
              keepBaselines:
                default: 5
                description: KeepBaselines is how many old ones stay on each node.
                format: int32
                maximum: 100
                minimum: 0
                type: integer
              maxHold:
                default: 4h
                description: MaxHold is how long an update may keep a node's scans
                  off.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a duration of a second or more, such as 90m
                  rule: self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') && duration(self)
                    >= duration('1s')
              nodeSelector:
                description: NodeSelector picks every node if it is empty.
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
              rules:
                default: |
                  Content = ftype+p+u+g+l+sha256+acl+selinux+xattrs+caps
                  /(boot|etc|root|usr)$ Content
                  /boot/ Content
                  /etc/ Content
                  /root/ Content
                  /usr/ Content
                  -/boot/.*grubenv$
                  -/etc/(adjtime|mtab|resolv\.conf)$
                  -/etc/cni/net\.d/
                  -/etc/kubernetes/static-pod-resources/
                  -/etc/lvm/(archive|backup|cache)/
                  -/root/\.(cache|kube/cache|lesshst|viminfo|[a-z]+_history)$
                description: Rules are the groups and rules of an aide.conf, with
                  paths as the host has them.
                maxLength: 65536
                minLength: 1
                type: string
            type: object
          status:
            description: FileIntegrityStatus counts the nodes. Each has its own NodeIntegrity.
            properties:
              errored:
                format: int32
                type: integer
              failed:
                format: int32
                type: integer
              held:
                format: int32
                type: integer
              nodes:
                description: Nodes counts those that follow this object, also any
                  that have yet to be scanned.
                format: int32
                type: integer
              observedGeneration:
                format: int64
                type: integer
              overlapping:
                description: Overlapping counts the selected nodes that follow an
                  older FileIntegrity.
                format: int32
                type: integer
              succeeded:
                format: int32
                type: integer
            required:
            - errored
            - failed
            - held
            - nodes
            - overlapping
            - succeeded
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
