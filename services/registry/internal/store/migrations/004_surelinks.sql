-- +goose Up

ALTER TABLE ports
    -- As the port stated them, in the directory's order.
    ADD surelink_endpoints jsonb NOT NULL DEFAULT '[]',
    -- When it changed them, for a day.
    ADD surelink_changes timestamptz[] NOT NULL DEFAULT '{}';

-- What members have chosen to share. It goes with their port.
CREATE TABLE path_health (
    number bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    port_id bigint NOT NULL REFERENCES ports ON DELETE CASCADE,
    asn asn NOT NULL,
    peer_asn asn NOT NULL,
    path text NOT NULL,
    started timestamptz NOT NULL,
    ended timestamptz NOT NULL,
    alarmed boolean NOT NULL,
    -- An encoded PathHealth.
    health bytea NOT NULL,
    UNIQUE (port_id, peer_asn, path, started)
);
CREATE INDEX ON path_health (port_id, number);
CREATE INDEX ON path_health (asn, number);
CREATE INDEX ON path_health (ended);
