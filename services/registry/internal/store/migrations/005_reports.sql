-- +goose Up

ALTER TABLE contracts ADD simulated boolean NOT NULL DEFAULT false;

-- What route servers and placement say again every few seconds. It is unlogged, so it costs no WAL, and a crash or a
-- failover empties it until they do.
CREATE UNLOGGED TABLE reports (
    name text PRIMARY KEY,
    received timestamptz NOT NULL DEFAULT now(),
    -- An encoded RecordSessionsRequest or FleetStatus.
    content bytea NOT NULL
);

CREATE UNLOGGED TABLE refusal_lists (
    pair integer,
    position integer,
    digest bigint NOT NULL,
    PRIMARY KEY (pair, position)
);

CREATE UNLOGGED TABLE refusals (
    pair integer NOT NULL,
    position integer NOT NULL,
    asn asn NOT NULL,
    prefix cidr NOT NULL,
    origin_asn asn NOT NULL,
    reason integer NOT NULL,
    kind integer NOT NULL,
    relayed_asn asn NOT NULL,
    FOREIGN KEY (pair, position) REFERENCES refusal_lists ON DELETE CASCADE
);
CREATE INDEX ON refusals (pair, position);
CREATE INDEX ON refusals (asn, position, prefix, origin_asn, reason, kind, relayed_asn, pair);
CREATE INDEX ON refusals USING spgist (prefix);
CREATE INDEX ON refusals (origin_asn);
CREATE INDEX ON refusals (reason);
