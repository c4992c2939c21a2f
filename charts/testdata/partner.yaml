# The other choice, wherever there is one.
role: partner
routeServerASN: 4200000000
peeringLANs: [192.0.2.0/24, "2001:db8::/64"]
blackholeNextHops: [192.0.2.66, "2001:db8::66"]
image: {tag: "1.10", pullSecrets: [pull]}
rootKey: {secret: root-2, previousSecrets: [root-1]}
admins: {emails: [noc@partner.example]}
oidc:
  issuer: https://id.partner.example
  jwksURI: https://id.partner.example:8443/keys
portal: {endpoint: "portal.partner.example:443", name: "Partner: \"West\""}
certificates:
  portal:
    issuerRef: {kind: ClusterIssuer, name: acme}
  public:
    issuerRef: {kind: ClusterIssuer, name: acme}
  internal: cert-manager
routeServer:
  endpoint: rs.partner.example:443
  pairs: 3
  restartGrace: 2m
  maxBacklog: 1Gi
  filters: {disabled: [irr], ipv4Lengths: [8, 25], ipv6Lengths: [16, 48], ipv4PrefixLimit: 1000000, ipv6PrefixLimit: 500}
  rpki:
    caches: ["rtr.partner.example:3323", "192.0.2.9:323", "[2001:db8::9]:323", "stayrtr.rpki.svc:8282"]
    expireAfter: 2h
    frozenAfter: 6h
  selection: {rankings: 8, period: 1m, busyPercent: 10}
  persistence: {enabled: false}
  scheduling:
    nodeSelector: {zone: a}
    extendedResources: {example.com/nic: 1}
registry:
  nodeSelector: {zone: a}
  tolerations: [{key: dedicated, operator: Exists}]
envoy:
  service: {type: NodePort, nodePort: 30443, annotations: {example.com/note: "a: b"}}
postgresql: {externalSecret: database}
networkPolicy: {monitoringFrom: []}
