# The classic route server's policy, as arouteserver reads it: its recommended filters, and the communities of
# docs/route-server.md. It asks neither PeeringDB nor any other service. The lab fills in the words in capitals.
cfg:
  rs_as: RS_ASN
  router_id: ROUTER_ID
  path_hiding: true
  filtering:
    next_hop: {policy: same-as}
    ipv4_pref_len: {min: 8, max: 24}
    ipv6_pref_len: {min: 12, max: 48}
    global_black_list_pref:
      - {prefix: 192.0.2.0, length: 24}
      - {prefix: "2001:db8::", length: 64}
    max_as_path_len: 32
    reject_invalid_as_in_as_path: REFUSES_BOGONS
    transit_free:
      action: reject
      asns: [174, 701, 1299, 2914, 3257, 3320, 3356, 5511, 6453, 6461, 6762, 6830, 7018, 12956]
    never_via_route_servers: {peering_db: false}
    irrdb: {allow_longer_prefixes: true, tag_as_set: false, peering_db: false}
    rpki_bgp_origin_validation: {enabled: true, reject_invalid: true}
    max_prefix: {peering_db: {enabled: false}}
    roles: {enabled: true}
  rpki_roas:
    ripe_rpki_validator_url: [roas.json]
  blackhole_filtering:
    policy_ipv4: rewrite-next-hop
    policy_ipv6: rewrite-next-hop
    rewrite_next_hop_ipv4: BLACKHOLE_IPV4
    rewrite_next_hop_ipv6: "BLACKHOLE_IPV6"
    client_community: {peering_db: false}
  graceful_shutdown: {enabled: true}
  communities:
    do_not_announce_to_peer: {std: "0:peer_as", lrg: "rs_as:0:peer_as"}
    announce_to_peer: {std: "rs_as:peer_as", lrg: "rs_as:1:peer_as"}
    do_not_announce_to_any: {std: "0:rs_as", lrg: "rs_as:0:0"}
    prepend_once_to_peer: {std: "65511:peer_as", lrg: "rs_as:101:peer_as"}
    prepend_twice_to_peer: {std: "65512:peer_as", lrg: "rs_as:102:peer_as"}
    prepend_thrice_to_peer: {std: "65513:peer_as", lrg: "rs_as:103:peer_as"}
    prepend_once_to_any: {std: "65501:rs_as", lrg: "rs_as:101:0"}
    prepend_twice_to_any: {std: "65502:rs_as", lrg: "rs_as:102:0"}
    prepend_thrice_to_any: {std: "65503:rs_as", lrg: "rs_as:103:0"}
    add_noexport_to_peer: {std: "65281:peer_as", lrg: "rs_as:65281:peer_as"}
    add_noadvertise_to_peer: {std: "65282:peer_as", lrg: "rs_as:65282:peer_as"}
