rules:
  - name: memcached amplification
    protocol: udp
    source-port: 11211
    action: drop
