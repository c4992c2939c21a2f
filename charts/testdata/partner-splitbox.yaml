role: partner
routeServerASN: 4200000000
routeServer:
  endpoint: rs.partner.example:443
admins:
  keys: [YWRtaW4gYWRtaW4gYWRtaW4gYWRtaW4gYWRtaW4gYWQ=]
splitBox:
  endpoint: splitbox.partner.example:443
  slots:
    - {number: 0, addresses: [192.0.2.220, "2001:db8::220"], mac: "02:00:5e:00:53:20"}
    - {number: 1, addresses: [192.0.2.221]}
    - {number: 7, addresses: [192.0.2.227]}
  port:
    sriov: {resource: intel.com/peering_lan, hugepageSize: 2Mi, hugepages: 512Mi}
    attachment: networks/peering-lan
    queues: 2
    mtu: 1500
