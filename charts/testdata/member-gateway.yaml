# The exchange's gateway, beside two classic route servers.
keySecret: gateway-key
network: {mode: multus, attachment: peering-lan}
bgp:
  addresses: [192.0.2.249, "2001:db8::249"]
  neighbours:
    - {address: 192.0.2.250}
    - {address: 192.0.2.251}
    - {address: "2001:db8::250"}
    - {address: "2001:db8::251"}
