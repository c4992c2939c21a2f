# Only what is required.
role: exchange
routeServerASN: 4200000000
routeServer:
  endpoint: rs.exchange.example:443
admins:
  keys: [YWRtaW4gYWRtaW4gYWRtaW4gYWRtaW4gYWRtaW4gYWQ=]
