keySecret: port-key
network: {mode: multus, attachment: router-link}
bgp:
  addresses: [192.0.2.101, "2001:db8::101"]
  neighbours:
    - {address: 192.0.2.1, dial: false, passwordSecret: bgp}
    - {address: "2001:db8::1", port: 1179, families: [ipv6]}
updateStrategy: RollingUpdate
persistence: {enabled: false}
