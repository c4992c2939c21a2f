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

# Required. The Secret that holds this port's enrolled key as `port.key`.
keySecret: ""

# 0, or 1 for a port's second agent: another release in the same namespace, with the same `keySecret` and its own
# `bgp.addresses`.
instance: 0

# How the agent reaches the router. BGP never passes through a Service.
network:
  # `host` uses the node's own interfaces; pick the node with `nodeSelector`. `multus` gives the pod an interface.
  mode: host
  # For `multus`: the value of the annotation k8s.v1.cni.cncf.io/networks, such as a NetworkAttachmentDefinition's name.
  # It has to give the pod `bgp.addresses`.
  attachment: ""

bgp:
  # Required. The agent's own addresses, which the router peers with: at most one for each IP version.
  addresses: []
  # The port to listen on. 0 means 179 with `multus`, and 1179 with `host`, where only root may have 179. The agent
  # also dials the router, so the router need not know this port.
  port: 0
  # Empty means the IPv4 address in `addresses`.
  routerID: ""
  # 0s, or whole seconds from 3s.
  holdTime: 90s
  # Whether the router and the other members keep their routes while the agent restarts. The router has to agree to it.
  gracefulRestart: true
  # How long the router keeps them, up to 4095s.
  restartTime: 120s
  # BGP roles. `optional` offers the route server's role, `strict` also needs the router to be its client, and `none`
  # offers no role and adds no OTC.
  role: optional
  # Drop packets from further away than a neighbour's `hops`. The router has to send them with a TTL of 255.
  gtsm: false
  # Required. The member's router, once or once for each IP version. For a gateway, the classic route servers.
  #   - address: 192.0.2.1
  #     families: [ipv4]       # optional; by default both, or with neighbours of both IP versions that of the address
  #     passwordSecret: bgp    # optional; a Secret whose `password` is for TCP MD5
  #     dial: true             # optional; false only waits for the router
  #     port: 179              # optional; the port to dial
  #     source: 192.0.2.101    # optional; the address to dial from
  #     hops: 1                # optional; with `gtsm`
  #     gtsm: true             # optional, like gracefulRestart and role; for this neighbour alone
  #     flowspec: true         # optional; turn its FlowSpec routes into filter rules, which needs `filter`
  # A detector such as FastNetMon is one more, with `flowspec: true` and `families: []`, and optionally its `asn` or
  # `ibgp: true`.
  neighbours: []

# The import policy, as docs/import-policy.md writes it. An upgrade that changes only this restarts nothing.
importPolicy:
  # Whether SELECT-BEST's choice comes before the length of the path.
  load-first: false
  # The first rule that matches decides.
  #   - {neighbour: AS64501, local-preference: 200}
  #   - {as-path: "_64502$", action: reject}
  rules: []

# The checks on other members' routes. All are on.
#   disabled: [aspa]       # also path-length, as-set, first-as, next-hop, bogon-asn, transit-free and only-to-customer
#   maxPathLength: 32
#   transitFree: [174]     # replaces the built-in list
filters: {}

shadow:
  # With any, the agent sends the router nothing, and compares its table with theirs. Each is written like a
  # neighbour, without gracefulRestart and role.
  classicServers: []

# An address of the pod or its node that does not lie behind the peering port. The agent dials the operators from it,
# so that it can start a filter while a flood fills the port.
controlAddress: ""

# The DDoS filter, for a victim and for a neighbour that audits. Contracts and evidence are kept on the volume of
# `persistence`.
filter:
  # Which enclaves to trust, as docs/attestation.md writes it. The filter is off while this is empty.
  #   measurements: [0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef]
  attestation: {}
  # The audit, as docs/auditing.md writes it. With an interface, the agent runs as root with the capability NET_RAW alone,
  # which needs the Pod Security level `privileged`.
  #   interface: eth1        # of the node with `host`, or of the pod with `multus`; it sees the port's traffic
  audit:
    retention:
      # For all evidence. Keep it well below `persistence.size`, or contracts could not be saved.
      megabytes: 500

# SplitBox's client, which runs in the agent's pod. That pod then runs as root, and needs the Pod Security level
# `privileged`. docs/packet-services.md has more.
splitBox:
  # The prefixes whose traffic goes through the firewall. With none, there is no client.
  prefixes: []
  # The text of a rule file: --set-file splitBox.rules=rules.yaml. An upgrade that changes only this restarts nothing.
  # Empty leaves the rules to `ixward splitbox apply`.
  rules: ""
  # Required with prefixes. The client's port towards the exchange, with one of the first two:
  #   interface: outside               # a kernel device, of the node with `host` or of the pod with `multus`
  #   sriov: intel.com/outside         # a pool of the SR-IOV network device plugin, bound to vfio-pci
  #   addresses: [203.0.113.2/30]
  #   gateways: [203.0.113.1]          # optional, like the next
  #   mtu: 1500
  outside: {}
  # Required with prefixes. Its port towards the member's network, written likewise.
  inside: {}
  # With `sriov`: how much hugepage memory the client gets.
  hugepages: 1Gi
  # The size of the node's hugepages: 2Mi or 1Gi.
  hugepageSize: 1Gi
  # Further keys of the client's configuration file, in its own form: processors, entries, on-failure and connections.
  settings: {}
  # Metrics and health, at monitoring.address.
  monitoringPort: 9185
  # Requests and limits. Its packet thread polls, and takes a CPU under load.
  resources:
    requests: {cpu: "1", memory: 1Gi}

# The surelink tunnel, its monitor and the operator of its Surelink resources, in a pod of their own. It needs the
# Pod Security level `privileged`, and the chart ixward-crds. docs/packet-services.md has more.
surelink:
  # One for each network that leads to peers, and IP version. With none, there is no tunnel.
  #   - {network: fabric, address: 192.0.2.10}
  #   - {network: transit, address: "2001:db8::10", port: 4501, mtu: 1400, interface: eth2}
  endpoints: []
  # Each becomes a Surelink, and takes that resource's spec. You may also make Surelinks yourself.
  #   - {peer: {asn: 64501}, relays: [{asn: 64502}], prefixes: [198.51.100.0/24]}
  links: []
  # Further keys of the configuration file, in its own form: device, threads, routing, sampling-rate, keying,
  # on-withdrawal, relay, stock-peers and monitor.
  settings: {}
  # With `multus`: as network.attachment, for the tunnel's pod.
  attachment: ""
  # Required with `host`, where a node that has rebooted forwards before the tunnel has started. Set it once the node's
  # own firewall drops clear traffic for the peers from boot on, as docs/packet-services.md shows.
  guardedAtBoot: false
  # Empty means the agent's. With `host`, it selects the node that has the endpoints' addresses.
  nodeSelector: {}
  # Lets the console show the links. A folder of the node that runs both pods, for the tunnel's and the monitor's
  # sockets. Make it first: install -d -g 65532 -m 770 /var/lib/ixward-surelink
  socketFolder: ""
  # The tunnel's metrics and health, at monitoring.address. The monitor and the operator take the next two ports.
  monitoringPort: 9470
  # The tunnel's requests and limits. A CPU limit would show as loss and delay on every path.
  resources:
    requests: {cpu: 500m, memory: 256Mi}
  # Those of the monitor, and of the operator.
  sidecarResources:
    requests: {cpu: 10m, memory: 64Mi}

# The member console, on the pod's loopback, for `kubectl port-forward`. docs/console.md has more.
console:
  # Whether it is served. Nobody gets in without a link from `ixward console`.
  enabled: true
  # With `host`, each agent on a node needs its own.
  port: 9190
  # Refuse every change.
  readOnly: false
  # How long a browser stays signed in.
  sessionTime: 12h

# How long routes outlive the loss of the route servers.
staleTime: 15m

# With RollingUpdate, an upgrade or a rollback restarts the agent at once. With OnDelete it waits until you delete the
# pod. Empty means RollingUpdate if every neighbour has `gracefulRestart`, and otherwise OnDelete.
updateStrategy: ""

# Metrics and health, without TLS, and the dashboards and alerts. docs/monitoring.md has more.
monitoring:
  # With `host`, set the node's internal address to keep the port off the peering LAN.
  address: "::"
  # With `host`, each agent on a node needs its own.
  port: 9179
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

# The volume for the newest accepted directory. With it, a new pod starts while both registries are down, and never
# goes back a version. A tunnel claims one more of the same kind. None of this can change after the install.
persistence:
  # Without a volume, the copy lasts as long as the pod. SplitBox and surelinks need one.
  enabled: true
  # The size to claim.
  size: 1Gi
  # Empty means the cluster's default class.
  storageClass: ""

# Requests and limits.
resources:
  requests: {cpu: 100m, memory: 256Mi}
# Labels that the node must have. Required with `host`: they select the node that has `bgp.addresses`.
nodeSelector: {}
# Taints that the pod tolerates.
tolerations: []

# Only for `multus`, and only on the pod network: Kubernetes applies no policy to a node's or an attached interface.
networkPolicy:
  # Admit only readers of metrics.
  enabled: true
  # Who may read metrics, as NetworkPolicy peers. Empty means nobody.
  monitoringFrom:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: monitoring}
