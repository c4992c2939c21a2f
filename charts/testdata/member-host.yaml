keySecret: port-key
nodeSelector: {kubernetes.io/hostname: edge}
bgp:
  addresses: [192.0.2.101]
  neighbours:
    - address: 192.0.2.1
