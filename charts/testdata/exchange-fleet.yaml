role: exchange
routeServerASN: 4200000000
routeServer:
  endpoint: rs.exchange.example:443
admins:
  keys: [YWRtaW4gYWRtaW4gYWRtaW4gYWRtaW4gYWRtaW4gYWQ=]
filterFleet:
  endpoint: filter.exchange.example:443
  slots:
    - {number: 0, addresses: [192.0.2.200, "2001:db8::200"], mac: "02:00:5e:00:53:00"}
    - {number: 1, addresses: [192.0.2.201]}
    - {number: 7, addresses: [192.0.2.207]}
  maxInstances: 2
  enclave:
    sgx: {pccs: "https://pccs.exchange.example:8081"}
  port:
    sriov: {resource: intel.com/peering_lan, hugepageSize: 2Mi, hugepages: 512Mi}
    attachment: networks/peering-lan
    queues: 2
