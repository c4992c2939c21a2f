---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
    helm.sh/resource-policy: keep
  name: surelinks.ixward.io
spec:
  group: ixward.io
  names:
    categories:
    - ixward
    kind: Surelink
    listKind: SurelinkList
    plural: surelinks
    singular: surelink
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.peer.asn
      name: Peer
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Established")].status
      name: Established
      type: string
    - jsonPath: .status.healthyPaths
      name: Healthy
      type: string
    - jsonPath: .status.prefixes
      name: Prefixes
      type: integer
    - jsonPath: .status.readAt
      name: Read
      type: date
    - jsonPath: .status.conditions[?(@.type=="Healthy")].message
      name: Message
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Surelink is an encrypted link to another member, over every path
          that the two share.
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
            description: SurelinkSpec is this member's consent to a link.
            properties:
              ownPrefixes:
                description: The part of this member's prefixes that the link serves,
                  which should be the peer's `prefixes`. By default, all.
                items:
                  description: Prefix is an IPv4 or IPv6 prefix.
                  maxLength: 49
                  type: string
                  x-kubernetes-validations:
                  - message: must be a prefix, such as 198.51.100.0/24
                    rule: isCIDR(self)
                maxItems: 256
                type: array
                x-kubernetes-list-type: set
              peer:
                description: The other end, which must consent too.
                properties:
                  asn:
                    description: Its AS number.
                    format: int64
                    maximum: 4294967294
                    minimum: 1
                    type: integer
                  port:
                    description: A peering-LAN address of its port. It is needed only
                      if several of its ports list surelink endpoints.
                    maxLength: 45
                    type: string
                    x-kubernetes-validations:
                    - message: must be an IP address with no prefix length, such as
                        192.0.2.200
                      rule: isIP(self)
                required:
                - asn
                type: object
                x-kubernetes-validations:
                - message: 'the peer cannot change, because its traffic would go in
                    clear: make another Surelink'
                  rule: self.asn == oldSelf.asn
              prefixes:
                description: The part of the peer's prefixes to send through the link.
                  By default, all that the directory gives it.
                items:
                  description: Prefix is an IPv4 or IPv6 prefix.
                  maxLength: 49
                  type: string
                  x-kubernetes-validations:
                  - message: must be a prefix, such as 198.51.100.0/24
                    rule: isCIDR(self)
                maxItems: 256
                type: array
                x-kubernetes-list-type: set
              relays:
                description: Members that have agreed to relay, each for one more
                  path. The peer must name the same.
                items:
                  description: Member is another member of the exchange.
                  properties:
                    asn:
                      description: Its AS number.
                      format: int64
                      maximum: 4294967294
                      minimum: 1
                      type: integer
                    port:
                      description: A peering-LAN address of its port. It is needed
                        only if several of its ports list surelink endpoints.
                      maxLength: 45
                      type: string
                      x-kubernetes-validations:
                      - message: must be an IP address with no prefix length, such
                          as 192.0.2.200
                        rule: isIP(self)
                  required:
                  - asn
                  type: object
                maxItems: 8
                type: array
                x-kubernetes-list-map-keys:
                - asn
                x-kubernetes-list-type: map
              release:
                description: The name of the ixward-member release whose tunnel carries
                  the link.
                maxLength: 53
                minLength: 1
                type: string
                x-kubernetes-validations:
                - message: 'release cannot change: make another Surelink'
                  rule: self == oldSelf
            required:
            - peer
            - release
            type: object
            x-kubernetes-validations:
            - message: the peer cannot be a relay
              rule: '!has(self.relays) || self.relays.all(relay, relay.asn != self.peer.asn)'
          status:
            description: SurelinkStatus is what the tunnel last said.
            properties:
              conditions:
                description: Reconciled, Established and Healthy.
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
              healthyPaths:
                description: Healthy paths of all, as in 2/3.
                type: string
              observedGeneration:
                description: The generation that the conditions describe.
                format: int64
                type: integer
              paths:
                description: Each path's health.
                items:
                  description: PathStatus is one path of a link.
                  properties:
                    alarms:
                      description: Each as its cause and direction, as in "loss (forward)".
                        The peer's monitor acts on those that are reverse.
                      items:
                        type: string
                      type: array
                    extraDelay:
                      description: How much longer the way to the peer takes than
                        on the link's quickest path.
                      properties:
                        lower:
                          description: The least that it is likely to be.
                          type: string
                        upper:
                          description: The most that it is likely to be.
                          type: string
                        value:
                          description: As in 0.12% or 1.5ms.
                          type: string
                      required:
                      - lower
                      - upper
                      - value
                      type: object
                    health:
                      description: Down, Unknown, Healthy, Bad, Tolerated or Recovering,
                        on the way to the peer.
                      enum:
                      - Down
                      - Unknown
                      - Healthy
                      - Bad
                      - Tolerated
                      - Recovering
                      type: string
                    loss:
                      description: Of the packets to the peer.
                      properties:
                        lower:
                          description: The least that it is likely to be.
                          type: string
                        upper:
                          description: The most that it is likely to be.
                          type: string
                        value:
                          description: As in 0.12% or 1.5ms.
                          type: string
                      required:
                      - lower
                      - upper
                      - value
                      type: object
                    name:
                      description: The same at both ends, as in fabric, fabric/v6
                        or via-AS64502.
                      type: string
                    reason:
                      description: Why it is down, in alarm, unknown or still avoided,
                        in words.
                      type: string
                    remote:
                      description: The peer's endpoint, or the relay's.
                      type: string
                    reverseLoss:
                      description: Of the packets from the peer.
                      properties:
                        lower:
                          description: The least that it is likely to be.
                          type: string
                        upper:
                          description: The most that it is likely to be.
                          type: string
                        value:
                          description: As in 0.12% or 1.5ms.
                          type: string
                      required:
                      - lower
                      - upper
                      - value
                      type: object
                    roundTrip:
                      description: To the peer by this path, and back.
                      properties:
                        lower:
                          description: The least that it is likely to be.
                          type: string
                        upper:
                          description: The most that it is likely to be.
                          type: string
                        value:
                          description: As in 0.12% or 1.5ms.
                          type: string
                      required:
                      - lower
                      - upper
                      - value
                      type: object
                    share:
                      description: The path's part of the link's flows.
                      type: string
                  required:
                  - health
                  - name
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              peerName:
                description: The peer's name in the directory.
                type: string
              prefixes:
                description: How many prefixes are sent through the link.
                format: int64
                type: integer
              readAt:
                description: When the paths were read. If it is over a minute ago,
                  the tunnel's pod is not running.
                format: date-time
                type: string
              warnings:
                description: What needs attention at the link or its tunnel.
                items:
                  type: string
                type: array
              withheld:
                description: How many prefixes the link once protected and the directory
                  no longer gives the peer. They are dropped.
                format: int64
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
