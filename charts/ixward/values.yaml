# Required. `exchange` runs route server A, and `partner` runs route server B. A namespace holds one release, whose
# role never changes.
role: ""

# Required. The AS number that members' routers peer with. Both operators give the same.
routeServerASN: 0

# The peering LAN's prefixes, which no member may announce: [192.0.2.0/24, "2001:db8::/64"]. Both operators give the
# same, or no new directory is signed.
peeringLANs: []
# Where blackholed traffic goes: at most one address for each IP version. Without one, that version has no blackholing.
# Both operators give the same.
blackholeNextHops: []

# The two operators. These two sections are public, and the same for both operators and every member: keep them in
# one file, and pass it to every installation.
exchange:
  # Required. The public half of the exchange's root key, as `ixward key show` prints it.
  rootKey: ""
  # Required. The exchange's registry, as a DNS name and a port: registry.exchange.example:443.
  registry: ""
  # The CA certificate, in PEM, that the registry's certificate chains to. Empty means the system's roots.
  ca: ""
partner:
  # Required. The public half of the partner's root key.
  rootKey: ""
  # Required. The partner's registry.
  registry: ""
  # As exchange.ca, for the partner's registry.
  ca: ""

image:
  # Required. Where you pushed the images: registry.example.net/ixward.
  registry: ""
  # Empty means the chart's appVersion.
  tag: ""
  # Always, IfNotPresent or Never, for every image.
  pullPolicy: IfNotPresent
  # Names of Secrets with which to pull images.
  pullSecrets: []

rootKey:
  # The Secret that holds this operator's root key as `root.key`. You make it; the chart never does.
  secret: ixward-root-key
  # After a rotation: the Secrets of the earlier root keys, oldest first. The public keys above stay as they were.
  previousSecrets: []

# Operator admins that exist before any user does. Give at least one.
admins:
  # Public keys, as `ixward key show` prints them.
  keys: []
  # Addresses of people who sign in by OIDC.
  emails: []

# Signing in for people. It is off while `issuer` is empty.
oidc:
  # The issuer, exactly as its tokens name it: https://id.example.net/realms/noc.
  issuer: ""
  # The `jwks_uri` in the issuer's /.well-known/openid-configuration. Envoy cannot discover it.
  jwksURI: ""
  # The client ID that tokens must be issued to. Empty means the host of this operator's registry. It must differ from
  # the other operator's, which could otherwise use here a token that was sent to it.
  audience: ""
  # The CA certificate, in PEM, of the issuer's web server. Empty means the system's roots.
  ca: ""

# The web portal for staff and members' admins. It is off while `endpoint` is empty, and needs `oidc`.
portal:
  # What browsers dial: portal.exchange.example:443. It leads to Envoy, which asks for no client certificate under this
  # name. At the issuer, allow the public client `oidc.audience` the redirect to https://portal.exchange.example/callback.
  endpoint: ""
  # The operator's name, as the pages show it. Empty means the endpoint's host.
  name: ""

# A certificate that changes in its Secret is taken up without a restart.
certificates:
  # What Envoy shows to the registry's clients. Its name is the host of this operator's `registry`.
  public:
    # The Secret, with tls.crt and tls.key (RSA or ECDSA). You make it, unless `issuerRef` is set.
    secret: ixward-public-tls
    # A cert-manager issuer that fills that Secret: {kind: ClusterIssuer, name: letsencrypt}.
    issuerRef: {}
  # What Envoy shows to browsers, which must trust it. Its name is the host of `portal.endpoint`.
  portal:
    # As public.secret. It may be the same Secret, if you make it with both names.
    secret: ixward-portal-tls
    # As public.issuerRef.
    issuerRef: {}
  # Where the certificates for mutual TLS among Envoy, the registry and the operator come from.
  #   helm          made at the first install, valid for ten years, and kept by upgrades
  #   cert-manager  issued and renewed under a CA of this namespace
  #   secrets       you make ixward-registry-tls, ixward-envoy-tls and ixward-operator-tls
  # `helm` has to read the cluster, so choose another with Argo CD or `helm template`. Before you change this, read
  # docs/install.md: leaving `helm` deletes its Secrets.
  internal: helm

routeServer:
  # Required. What members and the other route server dial: rs.exchange.example:443. It leads to Envoy, which tells it
  # from the registry by its name. This is pair 0's, and pair N has pair-N.rs.exchange.example:443.
  endpoint: ""
  # From 1 to 16. Two pairs are redundant. More also shard the prefixes, each of which is on two pairs. Both operators
  # give the same, and with more than one they need a DNS record for *.rs.exchange.example or for each pair's name.
  pairs: 1
  # How long routes outlive the loss of their announcer's agent. Both operators give the same.
  staleTime: 15m
  # How long an agent may take to come back after its own restart, after it was cut off, or after the servers pair.
  # Both operators give the same.
  restartGrace: 60s
  # How much may wait for a slow member before it is cut off and has to catch up. At least 16Mi.
  maxBacklog: 128Mi
  # The servers' import filters. All are on, and a route goes out only if both operators' servers accept it.
  #   disabled: [irr]            # also prefix-length, bogon-prefix, peering-lan, rpki, prefix-limit and blackhole
  #   ipv4Lengths: [8, 24]       # the shortest and the longest
  #   ipv6Lengths: [12, 48]
  #   ipv4PrefixLimit: 170000    # for an AS that has no limit in the directory
  #   ipv6PrefixLimit: 12000
  filters: {}
  # The RPKI caches, which the servers follow over RTR. It also takes these two:
  #   expireAfter: 2h            # how long data outlives its cache; by default, as long as the cache says
  #   frozenAfter: 24h           # how long data counts without any change
  rpki:
    # Up to four: [rtr1.example.net:3323, "[2001:db8::1]:323"]. With none, RPKI-invalid routes are accepted.
    caches: []
  # SELECT-BEST, which is on when the exchange gives `load`. The partner may give the first three, as limits.
  #   rankings: 16               # for each member in an epoch
  #   period: 30s                # the least time between epochs
  #   busyPercent: 25            # the largest part of the time spent on them
  #   load:
  #     maxAge: 5m               # how long a reading counts
  #     thresholdPercents: [60, 75, 90]
  #     feedKeys: []             # public keys that may report load over gRPC
  #     prometheus:
  #       url: http://prometheus.monitoring.svc:9090
  #       query: ...             # gives each port's utilisation, from 0 to 1
  #       label: address         # the label that holds the port's address on the peering LAN
  #       interval: 15s
  #       tokenSecret: ...       # optional; a Secret whose `token` is a bearer token
  #       ca: ...                # optional; in PEM
  selection: {}
  # Each server's volume for the newest accepted directory. With it, a new pod starts while both registries are down, and never
  # goes back a version. None of this can change after the install.
  persistence:
    # Without a volume, the copy lasts as long as the pod.
    enabled: true
    # The size to claim.
    size: 1Gi
    # Empty means the cluster's default class.
    storageClass: ""
  # Each server's requests and limits. A CPU limit would slow convergence.
  resources:
    requests: {cpu: 500m, memory: 512Mi}
  # Where the pods may run: the RouteServer's spec.scheduling, with nodeSelector, nodeAffinity, tolerations,
  # extendedResources and antiAffinity. By default each avoids the nodes of all other route servers, the other
  # operator's too, should both use one cluster.
  scheduling:
    antiAffinity:
      - component: route-server

# The verifiable DDoS filter, at the exchange alone. docs/filter-fleet.md says what the nodes need.
filterFleet:
  # What members dial for placement: filter.exchange.example:443. Slot N has slot-N.filter.exchange.example:443. These
  # lead to Envoy. Setting it replaces Envoy's pods, so you may want to set it before you need a fleet.
  endpoint: ""
  # The places on the peering LAN in which an instance may run. With none, there is no fleet.
  #   - {number: 0, addresses: [192.0.2.200, "2001:db8::200"]}
  #   - {number: 1, addresses: [192.0.2.201], mac: "02:00:5e:00:53:01"}    # mac needs port.attachment
  slots: []
  # How many instances run when there is no demand.
  minInstances: 1
  # The most that demand may start. 0 means one for each slot. An update may use one further slot.
  maxInstances: 0
  # What one instance can filter.
  gigabitsPerSecond: 10
  # Required with slots. One of:
  #   sgx: {pccs: "https://pccs.example.net:8081"}     # and `ca`, in PEM, unless the system's roots vouch for it
  #   simulated: true                                  # for a trial: it protects nothing from the exchange
  enclave: {}
  # Required with slots. One of the first two, with any of the rest:
  #   sriov: {resource: intel.com/peering_lan}         # and hugepages and hugepageSize, both 1Gi by default
  #   interface: peering                               # a kernel device, for a trial; needs one of the next two
  #   attachment: peering-lan                          # a Multus NetworkAttachmentDefinition
  #   hostNetwork: true
  #   queues: 1
  #   mtu: 1500
  port: {}
  # An instance's CPU and memory. Empty guarantees it two whole CPUs for each queue, and one more.
  resources: {}
  # As routeServer.scheduling. The labels and devices that `enclave` and `port` need are added.
  scheduling: {}
  # Let the operator list the nodes, so that the status can name the label or resource that they lack. It takes a
  # ClusterRole.
  readNodes: true
  placement:
    # Its volume for the directory, the quotas and unsent records. None of this can change after the install.
    persistence:
      # Without a volume, a new pod waits for the registry.
      enabled: true
      # The size to claim.
      size: 1Gi
      # Empty means the cluster's default class.
      storageClass: ""
    # Requests and limits.
    resources:
      requests: {cpu: 100m, memory: 256Mi}
    # As routeServer.scheduling.
    scheduling: {}

# The private firewall: entries at the exchange, and processors at the partner. docs/packet-services.md has more.
splitBox:
  # Members dial slot N at slot-N.splitbox.exchange.example:443 if this is splitbox.exchange.example:443. Those names
  # lead to Envoy. Setting it replaces Envoy's pods, so you may want to set it before you need a host.
  endpoint: ""
  # Empty means the one that this domain may have: `entry` at the exchange, and `processor` at the partner.
  role: ""
  # One host runs in each, written as in filterFleet.slots with numbers up to 15. A member needs an entry and at least
  # two processors. With one more of each, an update or a drain loses no traffic.
  slots: []
  # Required with slots. As filterFleet.port, with an mtu of at least 1500.
  port: {}
  # What members may use of each host: rows, masks, prefixes, epochs, setUpsPerMinute, megabitsPerSecond and
  # totalMemoryMiB. docs/splitbox.md has the defaults.
  quotas: {}
  # A host's CPU and memory. Empty guarantees it a whole CPU for each queue, and one more.
  resources: {}
  # As routeServer.scheduling. The labels and devices that `port` needs are added, and two processors never share a node.
  scheduling: {}
  # For a trial on one cluster: an entry and a processor may share a node, if both operators set this. Whoever controls
  # that node can work out members' rules.
  shareNodesWithOtherRole: false
  # As filterFleet.readNodes.
  readNodes: true

registry:
  # The registry keeps all its state in PostgreSQL, so any number works.
  replicas: 2
  # Requests and limits.
  resources:
    requests: {cpu: 100m, memory: 128Mi}
    limits: {memory: 1Gi}
  # Labels that the node must have.
  nodeSelector: {}
  # Taints that the pods tolerate.
  tolerations: []

operator:
  # One leads, and any others wait. Routes flow without it.
  replicas: 1
  # Requests and limits.
  resources:
    requests: {cpu: 10m, memory: 64Mi}
    limits: {memory: 256Mi}
  # Labels that the node must have.
  nodeSelector: {}
  # Taints that the pods tolerate.
  tolerations: []

envoy:
  # Any image with `envoy` on its PATH. With `oidc` and no `oidc.ca`, it also needs /etc/ssl/certs/ca-certificates.crt.
  image: docker.io/envoyproxy/envoy:distroless-v1.40.0
  # Every session with this operator passes through one of them.
  replicas: 2
  # Threads for each replica.
  workers: 2
  # Connections that each replica takes. An agent needs one for the registry, and one or two for each pair.
  maxConnections: 20000
  # Calls to the registry from one client address, at each replica. A watch counts once.
  rateLimit:
    # The lasting rate.
    perSecond: 50
    # What may come at once. At least `perSecond`.
    burst: 500
  service:
    # LoadBalancer, NodePort or ClusterIP.
    type: LoadBalancer
    # The one port, for the registry and the route server alike.
    port: 443
    # 0 lets Kubernetes choose.
    nodePort: 0
    # Local keeps clients' addresses. With Cluster, all that enter by one node share a rate limit.
    externalTrafficPolicy: Local
    # Networks that the load balancer admits. Empty means all.
    loadBalancerSourceRanges: []
    # For the load balancer, such as the address to ask for.
    annotations: {}
  # Requests and limits.
  resources:
    requests: {cpu: 100m, memory: 128Mi}
    limits: {memory: 1Gi}
  # Labels that the node must have.
  nodeSelector: {}
  # Taints that the pods tolerate.
  tolerations: []

postgresql:
  # A Secret whose `uri` is the URL of your own database. When it is set, the chart runs no PostgreSQL, and ignores
  # the rest of this section. The Secret's other keys are files for the URL: sslrootcert=/etc/ixward/database/ca.crt.
  externalSecret: ""
  # Any image with a shell and PostgreSQL 15 or later on its PATH. A new major version needs a dump and a restore.
  image: docker.io/library/postgres:18-trixie
  # The ID of the image's `postgres` user.
  user: 999
  # A Secret with the `password` to use. Empty has Helm make one and keep it, which Argo CD and `helm template` cannot.
  passwordSecret: ""
  # The data's volume, which stays after an uninstall. None of this can change after the install.
  persistence:
    # The size to claim.
    size: 8Gi
    # Empty means the cluster's default class.
    storageClass: ""
  # Requests and limits.
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 1Gi}
  # Labels that the node must have.
  nodeSelector: {}
  # Taints that the pod tolerates.
  tolerations: []

# Dashboards and alerts, for your own Prometheus and Grafana or for the chart's. docs/monitoring.md has more.
monitoring:
  # How often metrics are read, and alerts judged by the chart's own Prometheus.
  interval: 15s
  # For a Prometheus that the Prometheus Operator runs. It must be among networkPolicy.monitoringFrom.
  serviceMonitor:
    # Make a ServiceMonitor that covers every process.
    enabled: false
    # Those by which that Prometheus selects: {release: kube-prometheus-stack}.
    labels: {}
  prometheusRule:
    # Make a PrometheusRule with the alerts.
    enabled: false
    # As serviceMonitor.labels.
    labels: {}
  alerts:
    # Where your staff can read docs/runbook.md as a web page. Each alert links to its entry there.
    runbookURL: docs/runbook.md
    # Names of alerts to leave out.
    disabled: []
  # For a Grafana with a sidecar that loads dashboards from ConfigMaps.
  dashboards:
    # Make such a ConfigMap. Do so in only one of the releases of this chart that feed a Grafana.
    enabled: false
    # Those by which the sidecar selects.
    labels: {grafana_dashboard: "1"}
    # For the sidecar, such as the folder to use.
    annotations: {}
  prometheus:
    # Run a Prometheus for this release, with the alerts.
    enabled: false
    # An image that is laid out like Prometheus's own.
    image: docker.io/prom/prometheus:v3.5.0
    # Where alerts go: [alertmanager.monitoring.svc:9093]. With none, they show only in Prometheus and Grafana.
    alertmanagers: []
    # How long samples are kept.
    retention: 15d
    # None of this can change after the install.
    persistence:
      # Without a volume, samples last as long as the pod.
      enabled: true
      # The size to claim.
      size: 8Gi
      # Empty means the cluster's default class.
      storageClass: ""
    # Requests and limits.
    resources:
      requests: {cpu: 100m, memory: 256Mi}
      limits: {memory: 2Gi}
    # Labels that the node must have.
    nodeSelector: {}
    # Taints that the pod tolerates.
    tolerations: []
  grafana:
    # Run a Grafana with the dashboards. It keeps nothing: what is changed in it lasts as long as the pod.
    enabled: false
    # An image that is laid out like Grafana's own.
    image: docker.io/grafana/grafana:12.2.0
    # A Secret with the `password` of the user `admin`. Empty has Helm make one and keep it, which Argo CD and
    # `helm template` cannot.
    passwordSecret: ""
    # Required without prometheus.enabled: http://prometheus.monitoring.svc:9090.
    prometheusURL: ""
    # Who may reach it, as NetworkPolicy peers, such as your ingress controller. Empty leaves `kubectl port-forward`.
    from: []
    # Requests and limits.
    resources:
      requests: {cpu: 50m, memory: 128Mi}
      limits: {memory: 1Gi}
    # Labels that the node must have.
    nodeSelector: {}
    # Taints that the pod tolerates.
    tolerations: []

networkPolicy:
  # Admit only the connections that the services need. Your network plugin has to enforce it.
  enabled: true
  # Who may read metrics on port 9179, as NetworkPolicy peers. Empty means nobody.
  monitoringFrom:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: monitoring}
