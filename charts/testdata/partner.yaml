# The other choice, wherever there is one.
role: partner
routeServerASN: 4200000000
image: {tag: "1.10", pullSecrets: [pull]}
rootKey: {secret: root-2, previousSecrets: [root-1]}
admins: {emails: [noc@partner.example]}
oidc:
  issuer: https://id.partner.example
  jwksURI: https://id.partner.example:8443/keys
certificates:
  public:
    issuerRef: {kind: ClusterIssuer, name: acme}
  internal: cert-manager
routeServer:
  endpoint: rs.partner.example:443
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
