---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.20.1
  name: nodemaintenances.slipway.sh
spec:
  group: slipway.sh
  names:
    categories:
    - slipway
    kind: NodeMaintenance
    listKind: NodeMaintenanceList
    plural: nodemaintenances
    shortNames:
    - nm
    singular: nodemaintenance
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.nodeName
      name: Node
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.conditions[?(@.type=="Drained")].reason
      name: State
      type: string
    - jsonPath: .status.drainProgress
      name: Progress
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .spec.reason
      name: Reason
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="Drained")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: NodeMaintenance takes a node out of service for as long as it
          exists. Deleting it gives the node back.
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
            description: NodeMaintenanceSpec says which node is to be drained.
            properties:
              deadline:
                description: Deadline limits the drain. Without one it waits for ever,
                  and forces no pod.
                properties:
                  after:
                    description: After counts from the cordon.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration above zero, such as 90s or 1h30m
                      rule: self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') && duration(self)
                        > duration('0s')
                  then:
                    default: Fail
                    description: Then is Fail, to give the node back, or Force, to
                      delete the pods whose eviction is refused.
                    enum:
                    - Fail
                    - Force
                    type: string
                required:
                - after
                type: object
              dryRun:
                description: |-
                  DryRun has the status say what would hold the request up, and changes nothing
                  else. Turning it off starts the maintenance.
                type: boolean
              nodeName:
                description: NodeName cannot be changed.
                maxLength: 253
                type: string
                x-kubernetes-validations:
                - message: must be the name of a Node
                  rule: '!format.dns1123Subdomain().validate(self).hasValue()'
                - message: is immutable; make another request
                  rule: self == oldSelf
              reason:
                description: Reason is for whoever finds the node cordoned.
                type: string
              updatesFiles:
                description: UpdatesFiles holds the node's file scans off once it
                  is drained, and has its baseline made anew afterwards.
                type: boolean
            required:
            - nodeName
            type: object
            x-kubernetes-validations:
            - fieldPath: .dryRun
              message: cannot be turned on later; delete the request to end it
              rule: '!self.?dryRun.orValue(false) || oldSelf.?dryRun.orValue(false)'
          status:
            description: NodeMaintenanceStatus says how far a request has got.
            properties:
              arrival:
                description: 'Arrival is the request''s place in the queue: the resourceVersion
                  at which it was first seen.'
                type: string
              blockingPods:
                description: BlockingPods has those of them that are not on their
                  way.
                items:
                  description: BlockingPod is a pod that holds a drain up.
                  properties:
                    budgets:
                      description: Budgets has the names of the PodDisruptionBudgets
                        that hold it, in its namespace.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    message:
                      type: string
                    name:
                      type: string
                    namespace:
                      type: string
                    reason:
                      description: Reason is DisruptionBudget, SeveralBudgets, EvictionRefused,
                        StuckTerminating or SlurmDrain.
                      type: string
                  required:
                  - message
                  - name
                  - namespace
                  - reason
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              conditions:
                description: Conditions has Admitted, LeaseHeld and Drained. The last
                  always says what the request waits for.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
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
              drainEndTime:
                description: DrainEndTime is when it was first empty.
                format: date-time
                type: string
              drainProgress:
                description: DrainProgress is the percentage of those that have left.
                type: integer
              drainStartTime:
                description: DrainStartTime is when the node was cordoned.
                format: date-time
                type: string
              errorOnLeaseCount:
                description: ErrorOnLeaseCount counts the failures in a row to read
                  or write the node's Lease.
                type: integer
              evictionPods:
                description: EvictionPods counts those of them that had to leave.
                type: integer
              lastError:
                description: LastError is what has failed the request, or stands in
                  its way now.
                type: string
              lastUpdate:
                description: LastUpdate is when the status last changed.
                format: date-time
                type: string
              nodeUID:
                description: NodeUID tells the Node that was admitted from a later
                  one of its name.
                type: string
              pendingPods:
                description: PendingPods has the names of the pods that are yet to
                  leave.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              pendingPodsRefs:
                description: PendingPodsRefs has the same pods, with their namespaces.
                items:
                  description: PodReference names a pod.
                  properties:
                    name:
                      type: string
                    namespace:
                      type: string
                  required:
                  - name
                  - namespace
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              phase:
                description: MaintenancePhase sums a request up.
                enum:
                - Pending
                - Running
                - Succeeded
                - Failed
                type: string
              totalpods:
                description: TotalPods counts all pods that were on the node when
                  the drain began.
                type: integer
            type: object
        required:
        - spec
        type: object
    selectableFields:
    - jsonPath: .spec.nodeName
    - jsonPath: .status.phase
    served: true
    storage: true
    subresources:
      status: {}
