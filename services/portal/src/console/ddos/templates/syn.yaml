rules:
  # Real clients send TCP options, so their SYNs are longer.
  - name: SYN flood, without options
    protocol: tcp
    tcp-flags: { set: [syn], clear: [ack] }
    length: 40
    action: drop
  - name: SYN flood, other new connections
    protocol: tcp
    tcp-flags: { set: [syn], clear: [ack] }
    action: { drop: 90% }
