---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
    helm.sh/resource-policy: keep
  name: routeservers.ixward.io
spec:
  group: ixward.io
  names:
    categories:
    - ixward
    kind: RouteServer
    listKind: RouteServerList
    plural: routeservers
    singular: routeserver
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.side
      name: Side
      type: string
    - jsonPath: .spec.pairs
      name: Pairs
      type: integer
    - jsonPath: .spec.endpoint
      name: Endpoint
      type: string
    - jsonPath: .status.conditions[?(@.type=="Reconciled")].status
      name: Reconciled
      type: string
    - jsonPath: .status.conditions[?(@.type=="Registered")].status
      name: Registered
      type: string
    - jsonPath: .status.conditions[?(@.type=="Available")].status
      name: Available
      type: string
    - jsonPath: .status.conditions[?(@.type=="Serving")].status
      name: Serving
      type: string
    - jsonPath: .status.conditions[?(@.type=="RPKI")].status
      name: RPKI
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: RouteServer is one operator's half of the pairs of servers that
          dispatch routes without learning who gets them.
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
            description: RouteServerSpec describes one operator's route servers.
            properties:
              endpoint:
                description: What members and the other route server dial for pair
                  0. Pair N has "pair-N." before this name.
                maxLength: 259
                type: string
                x-kubernetes-validations:
                - message: the name may have 245 characters, so that pair-15. fits
                    before it
                  rule: self.indexOf(':') <= 245
                - message: must be a DNS name in lower case and a port, such as rs.example.net:443;
                    Envoy routes by name, so an address will not do
                  rule: self.matches('^([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?[.])*[a-z]([-a-z0-9]{0,61}[a-z0-9])?:[1-9][0-9]{0,4}$')
                    && int(self.split(':')[1]) <= 65535
              exchange:
                description: The operator of server A.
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
              filters:
                description: The import filters. All are on by default.
                properties:
                  disabled:
                    description: Filters to switch off. A route goes out only if both
                      operators' servers accept it.
                    items:
                      description: Filter names one of the checks that a server makes.
                        The checks of a route's path and next hop are the agents'.
                      enum:
                      - prefix-length
                      - bogon-prefix
                      - peering-lan
                      - irr
                      - rpki
                      - prefix-limit
                      - blackhole
                      type: string
                    type: array
                    x-kubernetes-list-type: set
                  ipv4Lengths:
                    description: The shortest and the longest IPv4 prefix. By default
                      [8, 24].
                    items:
                      format: int32
                      type: integer
                    maxItems: 2
                    minItems: 2
                    type: array
                    x-kubernetes-validations:
                    - message: must be the shortest length and then the longest, at
                        most 32
                      rule: 0 <= self[0] && self[0] <= self[1] && self[1] <= 32
                  ipv4PrefixLimit:
                    description: The most IPv4 prefixes from a port whose AS has no
                      limit in the directory.
                    format: int32
                    minimum: 1
                    type: integer
                  ipv6Lengths:
                    description: The shortest and the longest IPv6 prefix. By default
                      [12, 48].
                    items:
                      format: int32
                      type: integer
                    maxItems: 2
                    minItems: 2
                    type: array
                    x-kubernetes-validations:
                    - message: must be the shortest length and then the longest, at
                        most 128
                      rule: 0 <= self[0] && self[0] <= self[1] && self[1] <= 128
                  ipv6PrefixLimit:
                    description: The same for IPv6.
                    format: int32
                    minimum: 1
                    type: integer
                type: object
              image:
                description: The ixward-route-server image.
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
              maxBacklog:
                anyOf:
                - type: integer
                - type: string
                default: 128Mi
                description: How many bytes may wait for a slow member before it is
                  cut off and has to catch up.
                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - message: must be from 16Mi to 64Gi
                  rule: '!quantity(string(self)).isLessThan(quantity(''16Mi'')) &&
                    !quantity(string(self)).isGreaterThan(quantity(''64Gi''))'
              pairs:
                default: 1
                description: |-
                  How many pairs to run a server of. Two are redundant. More also shard the prefixes, each of which is on two
                  pairs. A pair exists once the other operator runs its server too.
                format: int32
                maximum: 16
                minimum: 1
                type: integer
              partner:
                description: The operator of server B.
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
              resources:
                description: As in a container.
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
              restartGrace:
                default: 60s
                description: How long an agent may take to come back after its own
                  restart, after it was cut off, or after the servers pair.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a duration such as 15m or 1h30m
                  rule: self.matches('^([0-9]{1,6}[hms])+$')
              rpki:
                description: Where the servers get ROAs and ASPA records. Without
                  it, they refuse no route as RPKI-invalid.
                properties:
                  caches:
                    description: The caches. RTR has no authentication, so reach them
                      over a network that you trust.
                    items:
                      description: Cache is the name or address of an RTR cache, and
                        its port.
                      maxLength: 259
                      type: string
                      x-kubernetes-validations:
                      - message: must be a host and a port, such as rtr.example.net:3323
                          or [2001:db8::1]:323
                        rule: self.matches('^.+:[1-9][0-9]{0,4}$') && int(self.substring(self.lastIndexOf(':')
                          + 1)) <= 65535 && (self.matches('^([a-zA-Z0-9]([-a-zA-Z0-9]{0,61}[a-zA-Z0-9])?[.])*[a-zA-Z]([-a-zA-Z0-9]{0,61}[a-zA-Z0-9])?[.]?:[0-9]+$')
                          || self.matches('^((25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])[.]){3}(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9]):[0-9]+$')
                          || self.matches('^[[][0-9a-fA-F:.]+[]]:[0-9]+$'))
                    maxItems: 4
                    minItems: 1
                    type: array
                    x-kubernetes-list-type: set
                  expireAfter:
                    description: How long a cache's data counts after the cache is
                      lost. By default, as long as the cache says.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be from 2s to 8760h
                      rule: duration(self) >= duration('2s') && duration(self) <=
                        duration('8760h')
                    - message: must be a duration such as 15m or 1h30m
                      rule: self.matches('^([0-9]{1,6}[hms])+$')
                  frozenAfter:
                    description: How long a cache's data counts without any change.
                      By default 24h.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be from 2s to 8760h
                      rule: duration(self) >= duration('2s') && duration(self) <=
                        duration('8760h')
                    - message: must be a duration such as 15m or 1h30m
                      rule: self.matches('^([0-9]{1,6}[hms])+$')
                required:
                - caches
                type: object
              scheduling:
                description: Where the pods may run. They spread over nodes where
                  they can.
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
              selection:
                description: SELECT-BEST. At side A its presence turns it on. At side
                  B it only sets limits.
                properties:
                  busyPercent:
                    description: The largest part of its time that a server spends
                      on epochs. By default 25.
                    format: int32
                    maximum: 100
                    minimum: 1
                    type: integer
                  load:
                    description: How server A learns the ports' load.
                    properties:
                      feedKeys:
                        description: The keys that may report load over gRPC, at the
                          server's endpoint.
                        items:
                          description: PublicKey is an Ed25519 key in base64.
                          maxLength: 256
                          type: string
                          x-kubernetes-validations:
                          - message: must be a public key, as `ixward key show` prints
                              it
                            rule: self.matches('^[A-Za-z0-9+/]{43}=$')
                        maxItems: 16
                        type: array
                        x-kubernetes-list-type: set
                      maxAge:
                        description: How long a port's last reading counts. By default
                          5m.
                        maxLength: 32
                        type: string
                        x-kubernetes-validations:
                        - message: must be at least 1s
                          rule: duration(self) >= duration('1s')
                        - message: must be a duration such as 15m or 1h30m
                          rule: self.matches('^([0-9]{1,6}[hms])+$')
                      prometheus:
                        description: A Prometheus to ask.
                        properties:
                          ca:
                            description: The CA certificate that Prometheus's certificate
                              chains to. By default, the system's roots.
                            maxLength: 65536
                            type: string
                            x-kubernetes-validations:
                            - message: must be a certificate in PEM, without its private
                                key
                              rule: self.contains('-----BEGIN CERTIFICATE-----') &&
                                !self.contains('PRIVATE KEY')
                          interval:
                            description: How often to ask. By default 15s.
                            maxLength: 32
                            type: string
                            x-kubernetes-validations:
                            - message: must be at least 1s
                              rule: duration(self) >= duration('1s')
                            - message: must be a duration such as 15m or 1h30m
                              rule: self.matches('^([0-9]{1,6}[hms])+$')
                          label:
                            description: The result's label that holds the port's
                              address on the peering LAN. By default `address`.
                            maxLength: 256
                            type: string
                          query:
                            description: PromQL whose result is from 0 to 1 for each
                              port.
                            maxLength: 8192
                            minLength: 1
                            type: string
                          tokenSecret:
                            description: A Secret whose `token` is sent as a bearer
                              token.
                            maxLength: 253
                            type: string
                            x-kubernetes-validations:
                            - message: must be the name of a Secret
                              rule: self.matches('^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$')
                          url:
                            description: The server's address, such as http://prometheus.monitoring.svc:9090.
                            maxLength: 2048
                            type: string
                            x-kubernetes-validations:
                            - message: must be an http or https URL, with no password
                                or query
                              rule: self.matches('^https?://[^/@?#[:space:]]+(/[^?#[:space:]]*)?$')
                                && isURL(self)
                        required:
                        - query
                        - url
                        type: object
                      thresholdPercents:
                        description: The utilisations at which a port enters the next
                          load class. By default [60, 75, 90].
                        items:
                          format: int32
                          type: integer
                        maxItems: 3
                        minItems: 3
                        type: array
                        x-kubernetes-validations:
                        - message: must be three rising percentages, above 15
                          rule: 15 < self[0] && self[0] < self[1] && self[1] < self[2]
                            && self[2] <= 100
                    type: object
                    x-kubernetes-validations:
                    - message: prometheus.interval must be below maxAge, or load would
                        lapse between queries
                      rule: '!has(self.prometheus) || duration(has(self.prometheus.interval)
                        ? self.prometheus.interval : ''15s'') < duration(has(self.maxAge)
                        ? self.maxAge : ''5m'')'
                  period:
                    description: The least time between epochs. By default 30s.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be from 1s to 1h
                      rule: duration(self) >= duration('1s') && duration(self) <=
                        duration('1h')
                    - message: must be a duration such as 15m or 1h30m
                      rule: self.matches('^([0-9]{1,6}[hms])+$')
                  rankings:
                    description: How many rankings each member submits in an epoch.
                      By default 16.
                    format: int32
                    maximum: 32
                    minimum: 1
                    type: integer
                type: object
              side:
                description: Which server of each pair this operator runs.
                enum:
                - A
                - B
                type: string
                x-kubernetes-validations:
                - message: 'side cannot change: one domain may never hold both servers''
                    shares'
                  rule: self == oldSelf
              staleTime:
                default: 15m
                description: How long routes outlive the loss of their announcer's
                  agent.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a duration such as 15m or 1h30m
                  rule: self.matches('^([0-9]{1,6}[hms])+$')
              storage:
                description: A volume at each server, for the newest accepted directory.
                  Without one, the copy lasts as long as the pod.
                properties:
                  size:
                    anyOf:
                    - type: integer
                    - type: string
                    description: The size to claim.
                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                    x-kubernetes-int-or-string: true
                  storageClassName:
                    description: By default, the cluster's default class.
                    maxLength: 253
                    type: string
                required:
                - size
                type: object
            required:
            - endpoint
            - exchange
            - image
            - partner
            - side
            type: object
            x-kubernetes-validations:
            - message: the exchange and the partner need different root keys, or one
                operator would control both route servers
              rule: self.exchange.rootKey != self.partner.rootKey
            - message: the exchange and the partner each need their own registry
              rule: self.exchange.registry != self.partner.registry
            - message: the endpoint needs a name that no registry has, because Envoy
                tells them apart by name
              rule: self.endpoint.split(':')[0] != self.exchange.registry.split(':')[0]
                && self.endpoint.split(':')[0] != self.partner.registry.split(':')[0]
            - message: 'a registry may not be called pair-N under the endpoint''s
                name: those names lead to the route servers'
              rule: '!(self.exchange.registry.startsWith(''pair-'') && self.exchange.registry.contains(''.''
                + self.endpoint.split('':'')[0] + '':'')) && !(self.partner.registry.startsWith(''pair-'')
                && self.partner.registry.contains(''.'' + self.endpoint.split('':'')[0]
                + '':''))'
            - message: 'selection.load is for side A: only the exchange knows its
                ports'' load'
              rule: self.side == 'A' || !has(self.selection) || !has(self.selection.load)
            - message: 'storage cannot change: delete the RouteServer and make it
                again, which keeps its key'
              rule: has(self.storage) == has(oldSelf.storage) && (!has(self.storage)
                || self.storage == oldSelf.storage)
          status:
            description: RouteServerStatus is what the operator last saw.
            properties:
              conditions:
                description: Reconciled, Registered, Available, Serving and RPKI.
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
              pairs:
                description: The servers, with any surplus ones that have yet to go.
                items:
                  description: PairStatus is this operator's server of one pair.
                  properties:
                    endpoint:
                      description: What members dial.
                      type: string
                    handOverUntil:
                      description: The pair has left the directory, and until this
                        time agents may be moving its prefixes to the others.
                      format: date-time
                      type: string
                    inDirectory:
                      description: The directory had the pair when the registry last
                        answered.
                      type: boolean
                    pair:
                      description: The pair's number, from 0.
                      format: int32
                      type: integer
                    publicKey:
                      description: The public half of the server's key.
                      type: string
                    state:
                      description: Down, Unpaired or Serving.
                      enum:
                      - Down
                      - Unpaired
                      - Serving
                      type: string
                    unlisted:
                      description: The server is surplus, and the registry has been
                        told to drop it.
                      type: boolean
                    upToDate:
                      description: The pod has the current spec.
                      type: boolean
                  required:
                  - pair
                  - state
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - pair
                x-kubernetes-list-type: map
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: 'the name must be ixward-route-server: a domain runs one side,
            and the other belongs to the other operator'
          rule: self.metadata.name == 'ixward-route-server'
    served: true
    storage: true
    subresources:
      status: {}
