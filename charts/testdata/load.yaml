# Goes with exchange.yaml.
routeServer:
  selection:
    load:
      maxAge: 2m
      thresholdPercents: [50, 70, 95]
      feedKeys: [YWRtaW4gYWRtaW4gYWRtaW4gYWRtaW4gYWRtaW4gYWQ=]
      prometheus:
        url: https://prometheus.exchange.example
        query: 'rate(ifHCOutOctets{job="switches"}[1m]) * 8 / ifSpeed # "a": b'
        label: peer
        interval: 30s
        tokenSecret: prometheus
