rules:
  # An answer with the time is at most 120 bytes, even in IPv6 with a SHA-1 key.
  - name: NTP amplification
    protocol: udp
    source-port: 123
    length: 121-65535
    action: drop
