# Required. `exchange` runs route server A, and `partner` runs route server B. A namespace holds one release, whose
# role never changes.
role: ""

# Required. The AS number that members' routers peer with. Both operators give the same.
routeServerASN: 0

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

# A certificate that changes in its Secret is taken up without a restart.
certificates:
  # What Envoy shows to the registry's clients. Its name is the host of this operator's `registry`.
  public:
    # The Secret, with tls.crt and tls.key (RSA or ECDSA). You make it, unless `issuerRef` is set.
    secret: ixward-public-tls
    # A cert-manager issuer that fills that Secret: {kind: ClusterIssuer, name: letsencrypt}.
    issuerRef: {}
  # Where the certificates for mutual TLS among Envoy, the registry and the operator come from.
  #   helm          made at the first install, valid for ten years, and kept by upgrades
  #   cert-manager  issued and renewed under a CA of this namespace
  #   secrets       you make ixward-registry-tls, ixward-envoy-tls and ixward-operator-tls
  # `helm` has to read the cluster, so choose another with Argo CD or `helm template`.
  internal: helm

routeServer:
  # Required. What members and the other route server dial: rs.exchange.example:443. It leads to Envoy, which tells it
  # from the registry by its name.
  endpoint: ""
  # How long routes outlive the loss of their announcer's agent. Both operators give the same.
  staleTime: 15m
  # The volume for the newest accepted directory. With it, a new pod starts while both registries are down, and never
  # goes back a version. None of this can change after the install.
  persistence:
    # Without a volume, the copy lasts as long as the pod.
    enabled: true
    # The size to claim.
    size: 1Gi
    # Empty means the cluster's default class.
    storageClass: ""
  # Requests and limits. A CPU limit would slow convergence.
  resources:
    requests: {cpu: 500m, memory: 512Mi}
  # Where the pod may run: the RouteServer's spec.scheduling, with nodeSelector, nodeAffinity, tolerations,
  # extendedResources and antiAffinity. By default it avoids the node of the other route server, should both
  # operators use one cluster.
  scheduling:
    antiAffinity:
      - component: route-server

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
  # Any image with `envoy` on its PATH.
  image: docker.io/envoyproxy/envoy:distroless-v1.40.0
  # Every session with this operator passes through one of them.
  replicas: 2
  # Threads for each replica.
  workers: 2
  # Connections that each replica takes. A port needs two.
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

networkPolicy:
  # Admit only the connections that the services need. Your network plugin has to enforce it.
  enabled: true
  # Who may read metrics on port 9179, as NetworkPolicy peers. Empty means nobody.
  monitoringFrom:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: monitoring}
