keySecret: port-key
network: {mode: multus, attachment: "router-link,port-mirror@mirror"}
bgp:
  addresses: [192.0.2.101]
  neighbours:
    - {address: 192.0.2.1, flowspec: true}
    - {address: 192.0.2.9, families: [], flowspec: true, asn: 65001, dial: false}
controlAddress: 10.0.0.5
filter:
  attestation:
    measurements: [0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef]
    tcb-statuses: [SWHardeningNeeded]
    advisories: [INTEL-SA-00334]
    min-tcb-evaluation: 17
  audit:
    interface: mirror
    mirror: true
    vlan: 100
    mac: "00:00:5e:00:53:01"
    port-speed: 10G
    loss-budget: 0.001
    period: 10s
    max-delay: 500ms
    deadline: 3s
    neighbour-audits: 8
    retention: {reports: 5}
