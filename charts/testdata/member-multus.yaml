keySecret: port-key
network: {mode: multus, attachment: router-link}
bgp:
  addresses: [192.0.2.101, "2001:db8::101"]
  restartTime: 5m
  role: strict
  gtsm: true
  neighbours:
    - {address: 192.0.2.1, dial: false, passwordSecret: bgp}
    - {address: "2001:db8::1", port: 1179, families: [ipv6], source: "2001:db8::101", hops: 2, gracefulRestart: false, role: none}
instance: 1
importPolicy:
  load-first: true
  rules:
    - {name: backup, neighbour: [AS64501, 4200000001], local-preference: 4000000000}
    - {prefix: 10.0.0.0/8 le 24, community: 64500:10, as-path: _64502$, action: reject}
filters: {disabled: [aspa], maxPathLength: 64, transitFree: [174, AS3356, 4200000002]}
shadow:
  classicServers:
    - {address: 192.0.2.250, passwordSecret: classic, gtsm: true}
persistence: {enabled: false}
