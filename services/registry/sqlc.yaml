version: "2"
sql:
  - engine: postgresql
    schema: internal/store/migrations
    queries: internal/store/queries.sql
    gen:
      go:
        package: db
        out: internal/store/db
        sql_package: pgx/v5
        omit_unused_structs: true
        rename: {asn: ASN, asns: ASNs}
        overrides:
          - {db_type: asn, go_type: uint32}
          - {db_type: prefix_limit, go_type: uint32}
          - {db_type: timestamptz, go_type: time.Time}
