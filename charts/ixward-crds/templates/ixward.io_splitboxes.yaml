---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
    helm.sh/resource-policy: keep
  name: splitboxes.ixward.io
spec:
  group: ixward.io
  names:
    categories:
    - ixward
    kind: SplitBox
    listKind: SplitBoxList
    plural: splitboxes
    singular: splitbox
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.role
      name: Role
      type: string
    - jsonPath: .status.serving
      name: Serving
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Registered")].status
      name: Registered
      type: string
    - jsonPath: .status.conditions[?(@.type=="Scheduled")].status
      name: Scheduled
      type: string
    - jsonPath: .status.conditions[?(@.type=="Available")].status
      name: Available
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: 'SplitBox is one operator''s part of the private firewall: the
          exchange''s entries, or the partner''s processors.'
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
            description: SplitBoxSpec describes the exchange's entries, or the partner's
              processors.
            properties:
              endpoint:
                description: Members dial slot N at "slot-N." before this name.
                maxLength: 259
                type: string
                x-kubernetes-validations:
                - message: the name may have 245 characters, so that slot-15. fits
                    before it
                  rule: self.indexOf(':') <= 245
                - message: 'endpoint cannot change, because members would lose every
                    host at once: delete the SplitBox and make it again'
                  rule: self == oldSelf
                - message: must be a DNS name in lower case and a port, such as rs.example.net:443;
                    Envoy routes by name, so an address will not do
                  rule: self.matches('^([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?[.])*[a-z]([-a-z0-9]{0,61}[a-z0-9])?:[1-9][0-9]{0,4}$')
                    && int(self.split(':')[1]) <= 65535
              exchange:
                description: The operator of the entries.
                properties:
                  ca:
                    description: The CA certificate, in PEM, that the registry's certificate
                      chains to. By default, the system's roots.
                    maxLength: 65536
                    type: string
                    x-kubernetes-validations:
                    - message: must be a certificate in PEM, without its private key
                      rule: self.contains('-----BEGIN CERTIFICATE-----') && !self.contains('PRIVATE
                        KEY')
                  registry:
                    description: Where its registry listens.
                    maxLength: 259
                    type: string
                    x-kubernetes-validations:
                    - message: must be a DNS name in lower case and a port, such as
                        rs.example.net:443; Envoy routes by name, so an address will
                        not do
                      rule: self.matches('^([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?[.])*[a-z]([-a-z0-9]{0,61}[a-z0-9])?:[1-9][0-9]{0,4}$')
                        && int(self.split(':')[1]) <= 65535
                  rootKey:
                    description: The public key with which it signs the directory.
                    maxLength: 256
                    type: string
                    x-kubernetes-validations:
                    - message: must be a public key, as `ixward key show` prints it
                      rule: self.matches('^[A-Za-z0-9+/]{43}=$')
                required:
                - registry
                - rootKey
                type: object
              image:
                description: The ixward-splitbox image.
                minLength: 1
                type: string
              imagePullPolicy:
                default: IfNotPresent
                description: As in a container.
                enum:
                - Always
                - IfNotPresent
                - Never
                type: string
              imagePullSecrets:
                description: Names of Secrets with which to pull the image.
                items:
                  type: string
                type: array
              partner:
                description: The operator of the processors.
                properties:
                  ca:
                    description: The CA certificate, in PEM, that the registry's certificate
                      chains to. By default, the system's roots.
                    maxLength: 65536
                    type: string
                    x-kubernetes-validations:
                    - message: must be a certificate in PEM, without its private key
                      rule: self.contains('-----BEGIN CERTIFICATE-----') && !self.contains('PRIVATE
                        KEY')
                  registry:
                    description: Where its registry listens.
                    maxLength: 259
                    type: string
                    x-kubernetes-validations:
                    - message: must be a DNS name in lower case and a port, such as
                        rs.example.net:443; Envoy routes by name, so an address will
                        not do
                      rule: self.matches('^([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?[.])*[a-z]([-a-z0-9]{0,61}[a-z0-9])?:[1-9][0-9]{0,4}$')
                        && int(self.split(':')[1]) <= 65535
                  rootKey:
                    description: The public key with which it signs the directory.
                    maxLength: 256
                    type: string
                    x-kubernetes-validations:
                    - message: must be a public key, as `ixward key show` prints it
                      rule: self.matches('^[A-Za-z0-9+/]{43}=$')
                required:
                - registry
                - rootKey
                type: object
              port:
                description: How a host reaches the peering LAN.
                properties:
                  attachment:
                    description: |-
                      A Multus NetworkAttachmentDefinition, as NAME or NAMESPACE/NAME. It makes the interface, or sets the function's
                      VLAN and MAC.
                    maxLength: 317
                    type: string
                    x-kubernetes-validations:
                    - message: must be a NetworkAttachmentDefinition, as NAME or NAMESPACE/NAME
                      rule: self.matches('^([-a-z0-9]+/)?[-.a-z0-9]+$')
                  hostNetwork:
                    description: The interface is the node's own, so a node runs one
                      instance.
                    type: boolean
                  interface:
                    description: A kernel device, which DPDK reads through a packet
                      socket. It is slow, and meant for trials.
                    maxLength: 64
                    type: string
                    x-kubernetes-validations:
                    - message: must be an interface's name, of at most 15 characters
                      rule: self.matches('^[a-zA-Z0-9][-_.a-zA-Z0-9]{0,14}$')
                  mtu:
                    default: 1500
                    description: The longest IP packet.
                    format: int32
                    maximum: 9180
                    minimum: 1280
                    type: integer
                  queues:
                    default: 1
                    description: Each has two polling threads in a filter, and one
                      in SplitBox.
                    format: int32
                    maximum: 16
                    minimum: 1
                    type: integer
                  sriov:
                    description: A virtual function that DPDK drives.
                    properties:
                      hugepageSize:
                        default: 1Gi
                        description: The size of the nodes' hugepages.
                        enum:
                        - 2Mi
                        - 1Gi
                        type: string
                      hugepages:
                        anyOf:
                        - type: integer
                        - type: string
                        default: 1Gi
                        description: How much of them an instance gets.
                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                      resource:
                        description: The pool, such as intel.com/peering_lan. Its
                          functions are bound to vfio-pci.
                        maxLength: 317
                        type: string
                        x-kubernetes-validations:
                        - message: must be the device plugin's resourcePrefix and
                            resourceName, such as intel.com/peering_lan
                          rule: self.matches('^[-.a-z0-9]+/[-_a-zA-Z0-9]+$')
                    required:
                    - resource
                    type: object
                    x-kubernetes-validations:
                    - message: hugepages must be a whole number of pages of hugepageSize
                      rule: quantity(string(self.hugepages)).isInteger() && quantity(string(self.hugepages)).asInteger()
                        > 0 && quantity(string(self.hugepages)).asInteger() % quantity(self.hugepageSize).asInteger()
                        == 0
                type: object
                x-kubernetes-validations:
                - message: set either sriov for a virtual function, or interface for
                    a kernel device
                  rule: has(self.sriov) != has(self.interface)
                - message: 'an interface comes either from attachment, or from the
                    node with hostNetwork: true'
                  rule: '!has(self.interface) || has(self.attachment) != (has(self.hostNetwork)
                    && self.hostNetwork)'
                - message: 'sriov needs no hostNetwork: the device plugin hands the
                    function to the pod'
                  rule: '!has(self.sriov) || !(has(self.hostNetwork) && self.hostNetwork)'
                - message: an mtu above 1500 needs sriov
                  rule: has(self.sriov) || self.mtu <= 1500
              quotas:
                description: What members may use of each host.
                properties:
                  epochs:
                    description: At a processor, with those that are ending.
                    format: int32
                    minimum: 3
                    type: integer
                  masks:
                    description: Of a table.
                    format: int32
                    maximum: 1024
                    minimum: 4
                    type: integer
                  megabitsPerSecond:
                    description: The packets and tokens that an entry sends for a
                      member.
                    format: int32
                    maximum: 400000
                    minimum: 1
                    type: integer
                  prefixes:
                    description: At an entry.
                    format: int32
                    minimum: 1
                    type: integer
                  rows:
                    description: Of a table at a processor.
                    format: int32
                    maximum: 250000
                    minimum: 1
                    type: integer
                  setUpsPerMinute:
                    description: Refused ones count.
                    format: int32
                    minimum: 1
                    type: integer
                  totalMemoryMiB:
                    description: For all members' tables at a processor. A host's
                      default memory grows with it.
                    format: int32
                    maximum: 1048576
                    minimum: 16
                    type: integer
                type: object
              resources:
                description: A host's CPU and memory. By default it is guaranteed
                  a whole CPU for each queue and one more.
                properties:
                  claims:
                    description: |-
                      Claims lists the names of resources, defined in spec.resourceClaims,
                      that are used by this container.

                      This field depends on the
                      DynamicResourceAllocation feature gate.

                      This field is immutable. It can only be set for containers.
                    items:
                      description: ResourceClaim references one entry in PodSpec.ResourceClaims.
                      properties:
                        name:
                          description: |-
                            Name must match the name of one entry in pod.spec.resourceClaims of
                            the Pod where this field is used. It makes that resource available
                            inside a container.
                          type: string
                        request:
                          description: |-
                            Request is the name chosen for a request in the referenced claim.
                            If empty, everything from the claim is made available, otherwise
                            only the result of this request.
                          type: string
                      required:
                      - name
                      type: object
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  limits:
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      x-kubernetes-int-or-string: true
                    description: |-
                      Limits describes the maximum amount of compute resources allowed.
                      More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                    type: object
                  requests:
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      x-kubernetes-int-or-string: true
                    description: |-
                      Requests describes the minimum amount of compute resources required.
                      If Requests is omitted for a container, it defaults to Limits if that is explicitly specified,
                      otherwise to an implementation-defined value. Requests cannot exceed Limits.
                      More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                    type: object
                type: object
              role:
                description: entry at the exchange, and processor at the partner.
                enum:
                - entry
                - processor
                type: string
                x-kubernetes-validations:
                - message: 'role cannot change: no operator may run both entries and
                    processors'
                  rule: self == oldSelf
              scheduling:
                description: Where the hosts may run, besides what the port needs.
                  Two processors never share a node.
                properties:
                  antiAffinity:
                    description: Services to stay away from.
                    items:
                      description: Separation keeps a pod away from the pods of one
                        ixward component, in every namespace.
                      properties:
                        component:
                          description: The other pods' label app.kubernetes.io/component,
                            such as route-server.
                          pattern: ^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$
                          type: string
                        required:
                          description: Leave the pod unscheduled rather than share.
                          type: boolean
                        topologyKey:
                          default: kubernetes.io/hostname
                          description: The node label whose value the pods should
                            not share.
                          minLength: 1
                          type: string
                      required:
                      - component
                      type: object
                    maxItems: 16
                    type: array
                  extendedResources:
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      x-kubernetes-int-or-string: true
                    description: 'Devices that each pod needs, such as `intel.com/sriov:
                      1`.'
                    maxProperties: 16
                    type: object
                    x-kubernetes-validations:
                    - message: an extended resource has a domain, as in intel.com/sriov;
                        cpu and memory belong in resources
                      rule: self.all(name, name.contains('/'))
                  nodeAffinity:
                    description: Further rules for the node, as in a pod.
                    properties:
                      preferredDuringSchedulingIgnoredDuringExecution:
                        description: |-
                          The scheduler will prefer to schedule pods to nodes that satisfy
                          the affinity expressions specified by this field, but it may choose
                          a node that violates one or more of the expressions. The node that is
                          most preferred is the one with the greatest sum of weights, i.e.
                          for each node that meets all of the scheduling requirements (resource
                          request, requiredDuringScheduling affinity expressions, etc.),
                          compute a sum by iterating through the elements of this field and adding
                          "weight" to the sum if the node matches the corresponding matchExpressions; the
                          node(s) with the highest sum are the most preferred.
                        items:
                          description: |-
                            An empty preferred scheduling term matches all objects with implicit weight 0
                            (i.e. it's a no-op). A null preferred scheduling term matches no objects (i.e. is also a no-op).
                          properties:
                            preference:
                              description: A node selector term, associated with the
                                corresponding weight.
                              properties:
                                matchExpressions:
                                  description: A list of node selector requirements
                                    by node's labels.
                                  items:
                                    description: |-
                                      A node selector requirement is a selector that contains values, a key, and an operator
                                      that relates the key and values.
                                    properties:
                                      key:
                                        description: The label key that the selector
                                          applies to.
                                        type: string
                                      operator:
                                        description: |-
                                          Represents a key's relationship to a set of values.
                                          Valid operators are In, NotIn, Exists, DoesNotExist. Gt, and Lt.
                                        type: string
                                      values:
                                        description: |-
                                          An array of string values. If the operator is In or NotIn,
                                          the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                          the values array must be empty. If the operator is Gt or Lt, the values
                                          array must have a single element, which will be interpreted as an integer.
                                          This array is replaced during a strategic merge patch.
                                        items:
                                          type: string
                                        type: array
                                        x-kubernetes-list-type: atomic
                                    required:
                                    - key
                                    - operator
                                    type: object
                                  type: array
                                  x-kubernetes-list-type: atomic
                                matchFields:
                                  description: A list of node selector requirements
                                    by node's fields.
                                  items:
                                    description: |-
                                      A node selector requirement is a selector that contains values, a key, and an operator
                                      that relates the key and values.
                                    properties:
                                      key:
                                        description: The label key that the selector
                                          applies to.
                                        type: string
                                      operator:
                                        description: |-
                                          Represents a key's relationship to a set of values.
                                          Valid operators are In, NotIn, Exists, DoesNotExist. Gt, and Lt.
                                        type: string
                                      values:
                                        description: |-
                                          An array of string values. If the operator is In or NotIn,
                                          the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                          the values array must be empty. If the operator is Gt or Lt, the values
                                          array must have a single element, which will be interpreted as an integer.
                                          This array is replaced during a strategic merge patch.
                                        items:
                                          type: string
                                        type: array
                                        x-kubernetes-list-type: atomic
                                    required:
                                    - key
                                    - operator
                                    type: object
                                  type: array
                                  x-kubernetes-list-type: atomic
                              type: object
                              x-kubernetes-map-type: atomic
                            weight:
                              description: Weight associated with matching the corresponding
                                nodeSelectorTerm, in the range 1-100.
                              format: int32
                              type: integer
                          required:
                          - preference
                          - weight
                          type: object
                        type: array
                        x-kubernetes-list-type: atomic
                      requiredDuringSchedulingIgnoredDuringExecution:
                        description: |-
                          If the affinity requirements specified by this field are not met at
                          scheduling time, the pod will not be scheduled onto the node.
                          If the affinity requirements specified by this field cease to be met
                          at some point during pod execution (e.g. due to an update), the system
                          may or may not try to eventually evict the pod from its node.
                        properties:
                          nodeSelectorTerms:
                            description: Required. A list of node selector terms.
                              The terms are ORed.
                            items:
                              description: |-
                                A null or empty node selector term matches no objects. The requirements of
                                them are ANDed.
                                The TopologySelectorTerm type implements a subset of the NodeSelectorTerm.
                              properties:
                                matchExpressions:
                                  description: A list of node selector requirements
                                    by node's labels.
                                  items:
                                    description: |-
                                      A node selector requirement is a selector that contains values, a key, and an operator
                                      that relates the key and values.
                                    properties:
                                      key:
                                        description: The label key that the selector
                                          applies to.
                                        type: string
                                      operator:
                                        description: |-
                                          Represents a key's relationship to a set of values.
                                          Valid operators are In, NotIn, Exists, DoesNotExist. Gt, and Lt.
                                        type: string
                                      values:
                                        description: |-
                                          An array of string values. If the operator is In or NotIn,
                                          the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                          the values array must be empty. If the operator is Gt or Lt, the values
                                          array must have a single element, which will be interpreted as an integer.
                                          This array is replaced during a strategic merge patch.
                                        items:
                                          type: string
                                        type: array
                                        x-kubernetes-list-type: atomic
                                    required:
                                    - key
                                    - operator
                                    type: object
                                  type: array
                                  x-kubernetes-list-type: atomic
                                matchFields:
                                  description: A list of node selector requirements
                                    by node's fields.
                                  items:
                                    description: |-
                                      A node selector requirement is a selector that contains values, a key, and an operator
                                      that relates the key and values.
                                    properties:
                                      key:
                                        description: The label key that the selector
                                          applies to.
                                        type: string
                                      operator:
                                        description: |-
                                          Represents a key's relationship to a set of values.
                                          Valid operators are In, NotIn, Exists, DoesNotExist. Gt, and Lt.
                                        type: string
                                      values:
                                        description: |-
                                          An array of string values. If the operator is In or NotIn,
                                          the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                          the values array must be empty. If the operator is Gt or Lt, the values
                                          array must have a single element, which will be interpreted as an integer.
                                          This array is replaced during a strategic merge patch.
                                        items:
                                          type: string
                                        type: array
                                        x-kubernetes-list-type: atomic
                                    required:
                                    - key
                                    - operator
                                    type: object
                                  type: array
                                  x-kubernetes-list-type: atomic
                              type: object
                              x-kubernetes-map-type: atomic
                            type: array
                            x-kubernetes-list-type: atomic
                        required:
                        - nodeSelectorTerms
                        type: object
                        x-kubernetes-map-type: atomic
                    type: object
                  nodeSelector:
                    additionalProperties:
                      type: string
                    description: Labels that the node must have.
                    type: object
                  tolerations:
                    description: Taints that the pods tolerate.
                    items:
                      description: |-
                        The pod this Toleration is attached to tolerates any taint that matches
                        the triple <key,value,effect> using the matching operator <operator>.
                      properties:
                        effect:
                          description: |-
                            Effect indicates the taint effect to match. Empty means match all taint effects.
                            When specified, allowed values are NoSchedule, PreferNoSchedule and NoExecute.
                          type: string
                        key:
                          description: |-
                            Key is the taint key that the toleration applies to. Empty means match all taint keys.
                            If the key is empty, operator must be Exists; this combination means to match all values and all keys.
                          type: string
                        operator:
                          description: |-
                            Operator represents a key's relationship to the value.
                            Valid operators are Exists, Equal, Lt, and Gt. Defaults to Equal.
                            Exists is equivalent to wildcard for value, so that a pod can
                            tolerate all taints of a particular category.
                            Lt and Gt perform numeric comparisons (requires feature gate TaintTolerationComparisonOperators).
                          type: string
                        tolerationSeconds:
                          description: |-
                            TolerationSeconds represents the period of time the toleration (which must be
                            of effect NoExecute, otherwise this field is ignored) tolerates the taint. By default,
                            it is not set, which means tolerate the taint forever (do not evict). Zero and
                            negative values will be treated as 0 (evict immediately) by the system.
                          format: int64
                          type: integer
                        value:
                          description: |-
                            Value is the taint value the toleration matches to.
                            If the operator is Exists, the value should be empty, otherwise just a regular string.
                          type: string
                      type: object
                    type: array
                type: object
              shareNodesWithOtherRole:
                description: |-
                  Lets an entry and a processor share a node, if both operators say so. It is for a trial: whoever controls that
                  node can work out members' rules.
                type: boolean
              slots:
                description: One host runs in each.
                items:
                  description: Slot is a place on the peering LAN in which one instance
                    may run.
                  properties:
                    addresses:
                      description: 'What neighbours use as the next hop: at most one
                        for each IP version.'
                      items:
                        description: Address is an IP address on the peering LAN.
                        maxLength: 45
                        type: string
                        x-kubernetes-validations:
                        - message: must be an IP address with no prefix length, such
                            as 192.0.2.200
                          rule: isIP(self)
                      maxItems: 2
                      minItems: 1
                      type: array
                      x-kubernetes-validations:
                      - message: a slot takes at most one address for each IP version
                        rule: size(self) < 2 || self[0].contains(':') != self[1].contains(':')
                      - message: 'a slot''s addresses cannot change, because traffic
                          may be steered to them: add a slot with another number,
                          and remove this one'
                        rule: self == oldSelf
                    mac:
                      description: The MAC to ask of the Multus attachment, for a
                        switch that admits only listed ones.
                      maxLength: 32
                      type: string
                      x-kubernetes-validations:
                      - message: must be a unicast MAC, such as 02:00:5e:00:53:01
                        rule: self.matches('^[0-9a-fA-F][02468aceACE](:[0-9a-fA-F]{2}){5}$')
                    number:
                      description: From 0 to 63, or to 15 in a SplitBox. It names
                        the slot's endpoint and pod.
                      format: int32
                      maximum: 63
                      minimum: 0
                      type: integer
                  required:
                  - addresses
                  - number
                  type: object
                maxItems: 16
                minItems: 1
                type: array
                x-kubernetes-list-map-keys:
                - number
                x-kubernetes-list-type: map
                x-kubernetes-validations:
                - message: a SplitBox's slots have the numbers 0 to 15
                  rule: self.all(slot, slot.number < 16)
            required:
            - endpoint
            - exchange
            - image
            - partner
            - port
            - role
            - slots
            type: object
            x-kubernetes-validations:
            - message: the exchange and the partner need different root keys, or one
                operator would run both entries and processors
              rule: self.exchange.rootKey != self.partner.rootKey
            - message: a member needs at least two processors, so give at least two
                slots
              rule: self.role == 'entry' || size(self.slots) >= 2
            - message: a slot's mac needs port.attachment, because Multus sets it
              rule: has(self.port.attachment) || self.slots.all(slot, !has(slot.mac))
            - message: SplitBox's datagrams need a port.mtu of at least 1500
              rule: self.port.mtu >= 1500
          status:
            description: SplitBoxStatus is what the operator last saw.
            properties:
              conditions:
                description: Reconciled, Registered, Scheduled and Available.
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
              observedGeneration:
                description: The generation that the conditions describe.
                format: int64
                type: integer
              serving:
                description: How many hosts are ready for members.
                format: int32
                type: integer
              slots:
                description: The hosts, by slot.
                items:
                  description: HostStatus is the entry or processor in one slot.
                  properties:
                    endpoint:
                      description: What members dial.
                      type: string
                    node:
                      description: Where the pod runs.
                      type: string
                    number:
                      description: As in the spec.
                      format: int32
                      type: integer
                    publicKey:
                      description: The public half of the host's key.
                      type: string
                    state:
                      description: Unschedulable, Starting, Joining (it listens, but
                        is not ready for members), Serving or Draining.
                      enum:
                      - Idle
                      - Unschedulable
                      - Starting
                      - Joining
                      - Serving
                      - Draining
                      type: string
                    upToDate:
                      description: The pod has the current spec.
                      type: boolean
                  required:
                  - endpoint
                  - number
                  - publicKey
                  - state
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - number
                x-kubernetes-list-type: map
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: the name must be ixward-splitbox, so that a namespace has one role
          rule: self.metadata.name == 'ixward-splitbox'
    served: true
    storage: true
    subresources:
      status: {}
