rules:
  - name: DNS amplification
    protocol: udp
    source-port: 53
    action: drop
  # Large answers come in fragments, and only the first has a port.
  - name: DNS amplification, later fragments
    protocol: udp
    fragment: later
    action: drop
