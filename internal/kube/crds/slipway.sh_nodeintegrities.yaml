---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.20.1
  name: nodeintegrities.slipway.sh
spec:
  group: slipway.sh
  names:
    categories:
    - slipway
    kind: NodeIntegrity
    listKind: NodeIntegrityList
    plural: nodeintegrities
    singular: nodeintegrity
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.result
      name: Result
      type: string
    - jsonPath: .status.changes.added.count
      name: Added
      type: integer
    - jsonPath: .status.changes.changed.count
      name: Changed
      type: integer
    - jsonPath: .status.changes.removed.count
      name: Removed
      type: integer
    - jsonPath: .spec.hold.since
      name: Held
      type: date
    - jsonPath: .status.scanTime
      name: Scanned
      type: date
    - jsonPath: .status.message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: NodeIntegrity is the state of one node's files, and has its name.
          The controller writes the spec, and the node's scanner the status.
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
            description: NodeIntegritySpec is what the scanner is to do. It scans
              after each change.
            properties:
              acceptance:
                description: Acceptance is written by "kubectl slipway integrity accept".
                properties:
                  id:
                    description: ID is new for each.
                    type: string
                  snapshot:
                    description: Snapshot is the status' at the time. What has changed
                      since that scan is not accepted.
                    pattern: ^sha256:[0-9a-f]{64}$
                    type: string
                required:
                - id
                - snapshot
                type: object
              degraded:
                description: Degraded is the last update that ended so.
                properties:
                  accepted:
                    type: boolean
                  since:
                    format: date-time
                    type: string
                  update:
                    description: Update is MachineConfig/NAME or NodeMaintenance/NAME/UID.
                    type: string
                required:
                - since
                - update
                type: object
              fileIntegrity:
                description: FileIntegrity is the one that the settings come from.
                type: string
              hold:
                description: ScanHold keeps scans off while a node is updated.
                properties:
                  expired:
                    description: Expired means that scans have resumed, though the
                      update has not ended.
                    type: boolean
                  since:
                    format: date-time
                    type: string
                  until:
                    format: date-time
                    type: string
                  update:
                    description: Update is MachineConfig/NAME or NodeMaintenance/NAME/UID.
                    type: string
                required:
                - since
                - until
                - update
                type: object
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
              machineConfig:
                description: MachineConfig is the node's current one, as the controller
                  last saw it outside an update.
                type: string
              rebuild:
                description: Rebuild asks for a new baseline, once for each value.
                type: string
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
              upcoming:
                description: Upcoming is an update that has yet to touch the files.
                properties:
                  since:
                    format: date-time
                    type: string
                  update:
                    description: Update is MachineConfig/NAME or NodeMaintenance/NAME/UID.
                    type: string
                required:
                - since
                - update
                type: object
            required:
            - fileIntegrity
            type: object
          status:
            description: NodeIntegrityStatus is what the scanner has found.
            properties:
              answered:
                description: Answered is the ID of the last acceptance that was dealt
                  with.
                type: string
              baseline:
                description: Baseline is what the host's copy has to match.
                pattern: ^sha256:[0-9a-f]{64}$
                type: string
              changes:
                description: Changes is how the files differ from the baseline.
                properties:
                  added:
                    description: FileList counts files, and names the first.
                    properties:
                      count:
                        format: int64
                        type: integer
                      paths:
                        description: Paths are cut at 256 bytes, and have their control
                          characters escaped.
                        items:
                          maxLength: 260
                          type: string
                        maxItems: 50
                        type: array
                        x-kubernetes-list-type: atomic
                    required:
                    - count
                    type: object
                  baselineSwapped:
                    description: BaselineSwapped means that the host's copy is missing
                      or altered, so that no file could be compared.
                    type: boolean
                  changed:
                    description: FileList counts files, and names the first.
                    properties:
                      count:
                        format: int64
                        type: integer
                      paths:
                        description: Paths are cut at 256 bytes, and have their control
                          characters escaped.
                        items:
                          maxLength: 260
                          type: string
                        maxItems: 50
                        type: array
                        x-kubernetes-list-type: atomic
                    required:
                    - count
                    type: object
                  removed:
                    description: FileList counts files, and names the first.
                    properties:
                      count:
                        format: int64
                        type: integer
                      paths:
                        description: Paths are cut at 256 bytes, and have their control
                          characters escaped.
                        items:
                          maxLength: 260
                          type: string
                        maxItems: 50
                        type: array
                        x-kubernetes-list-type: atomic
                    required:
                    - count
                    type: object
                  since:
                    description: Since is when a scan first found one.
                    format: date-time
                    type: string
                  unverified:
                    description: Unverified means that the baseline may have taken
                      in changes that are not listed.
                    type: boolean
                required:
                - since
                type: object
              compared:
                description: Compared is false if the last scan could not compare
                  the files with the baseline.
                type: boolean
              earlier:
                description: Earlier is what was found before an update or a new baseline,
                  and any swap. It stays until a person accepts it.
                properties:
                  added:
                    description: FileList counts files, and names the first.
                    properties:
                      count:
                        format: int64
                        type: integer
                      paths:
                        description: Paths are cut at 256 bytes, and have their control
                          characters escaped.
                        items:
                          maxLength: 260
                          type: string
                        maxItems: 50
                        type: array
                        x-kubernetes-list-type: atomic
                    required:
                    - count
                    type: object
                  baselineSwapped:
                    description: BaselineSwapped means that the host's copy is missing
                      or altered, so that no file could be compared.
                    type: boolean
                  changed:
                    description: FileList counts files, and names the first.
                    properties:
                      count:
                        format: int64
                        type: integer
                      paths:
                        description: Paths are cut at 256 bytes, and have their control
                          characters escaped.
                        items:
                          maxLength: 260
                          type: string
                        maxItems: 50
                        type: array
                        x-kubernetes-list-type: atomic
                    required:
                    - count
                    type: object
                  removed:
                    description: FileList counts files, and names the first.
                    properties:
                      count:
                        format: int64
                        type: integer
                      paths:
                        description: Paths are cut at 256 bytes, and have their control
                          characters escaped.
                        items:
                          maxLength: 260
                          type: string
                        maxItems: 50
                        type: array
                        x-kubernetes-list-type: atomic
                    required:
                    - count
                    type: object
                  since:
                    description: Since is when a scan first found one.
                    format: date-time
                    type: string
                  unverified:
                    description: Unverified means that the baseline may have taken
                      in changes that are not listed.
                    type: boolean
                required:
                - since
                type: object
              files:
                description: Files counts those that the rules matched.
                format: int64
                type: integer
              message:
                description: Message is the error, or else a warning.
                maxLength: 2048
                type: string
              observedGeneration:
                format: int64
                type: integer
              rebuilt:
                description: Rebuilt is the last spec.rebuild that was carried out.
                type: string
              result:
                description: ScanResult sums up a node's files.
                enum:
                - Succeeded
                - Failed
                - Errored
                type: string
              scanTime:
                description: ScanTime is when the last scan ended, and ObservedGeneration
                  what it began under.
                format: date-time
                type: string
              snapshot:
                description: Snapshot is of the files as they were last scanned.
                pattern: ^sha256:[0-9a-f]{64}$
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
