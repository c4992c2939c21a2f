version: "2"
sql:
  - engine: postgresql
    schema: internal/store/migrations
    queries:
      - internal/store/queries.sql
      - internal/store/contracts.sql
      - internal/store/reports.sql
      - internal/store/surelinks.sql
    gen:
      go:
        package: db
        out: internal/store/db
        sql_package: pgx/v5
        omit_unused_structs: true
        rename: {asn: ASN, asns: ASNs, peer_asn: PeerASN, origin_asn: OriginASN, relayed_asn: RelayedASN, last_asn: LastASN}
        overrides:
          - {db_type: asn, go_type: uint32}
          - {db_type: prefix_limit, go_type: uint32}
          - {db_type: timestamptz, go_type: time.Time}
          - {column: ports.surelink_endpoints, go_type: ixward/services/registry/internal/directory.Endpoints}
          - {column: quotas.contracts, go_type: {type: uint32, pointer: true}}
          - {column: quotas.rules, go_type: {type: uint32, pointer: true}}
          - {column: quotas.reserve, go_type: {type: float64, pointer: true}}
