exchange:
  rootKey: ZXhjaGFuZ2UgZXhjaGFuZ2UgZXhjaGFuZ2UgZXhjaGE=
  registry: registry.exchange.example:443
partner:
  rootKey: cGFydG5lciBwYXJ0bmVyIHBhcnRuZXIgcGFydG5lciA=
  registry: registry.partner.example:443
  ca: |
    -----BEGIN CERTIFICATE-----
    cGFydG5lcg==
    -----END CERTIFICATE-----
image:
  registry: images.example/ixward
