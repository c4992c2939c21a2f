keySecret: port-key
network: {mode: multus, attachment: router-link}
bgp:
  addresses: [192.0.2.101]
  neighbours: [{address: 192.0.2.1}]
splitBox:
  prefixes: [198.51.100.0/24]
  rules: |
    rules: [{protocol: tcp, destination-port: 22, action: drop}]
  outside: {sriov: intel.com/member_lan, addresses: [203.0.113.2/30], gateways: [203.0.113.1]}
  inside: {sriov: intel.com/member_lan, addresses: [198.51.100.1/24]}
  settings: {processors: 3, on-failure: direct, connections: {inbound: 1000000}}
surelink:
  attachment: fabric,transit
  endpoints:
    - {network: fabric, address: 192.0.2.10}
    - {network: transit, address: "2001:db8::10", port: 4501, mtu: 1400, interface: net2}
  links:
    - peer: {asn: 4200000001}
    - peer: {asn: AS64501, port: 192.0.2.2}
      relays: [{asn: as64502}]
      prefixes: [203.0.113.128/25]
      ownPrefixes: [198.51.100.0/24]
  settings:
    sampling-rate: 1%
    keying: {rekey-after: 30m}
    relay: {for: [AS64502, 4200000001]}
    monitor: {loss-threshold: 1%}
