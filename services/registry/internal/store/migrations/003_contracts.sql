-- +goose Up

-- What placement has recorded. A contract outlasts its port and its member.
CREATE TABLE contracts (
    number bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    asn asn NOT NULL,
    -- The member chooses the id, so it means nothing without the port's position.
    position bigint NOT NULL,
    id bytea NOT NULL CHECK (length(id) = 16),
    prefix cidr NOT NULL,
    revision bigint NOT NULL DEFAULT 0,
    address inet NOT NULL,
    rules bigint NOT NULL DEFAULT 0,
    -- In bytes a second.
    reserve double precision NOT NULL DEFAULT 0,
    standby boolean NOT NULL DEFAULT false,
    started timestamptz NOT NULL,
    expires timestamptz NOT NULL DEFAULT 'epoch',
    ended timestamptz,
    ending integer NOT NULL DEFAULT 0,
    instances text[] NOT NULL DEFAULT '{}',
    problem text NOT NULL DEFAULT '',
    verified bigint NOT NULL DEFAULT 0,
    violated bigint NOT NULL DEFAULT 0,
    unverified bigint NOT NULL DEFAULT 0,
    UNIQUE (asn, position, id, prefix)
);
CREATE INDEX ON contracts (asn, number);

CREATE TABLE violations (
    contract bigint REFERENCES contracts ON DELETE CASCADE,
    number bigint,
    asn asn NOT NULL,
    arrival bigint GENERATED ALWAYS AS IDENTITY,
    time timestamptz NOT NULL,
    instances bytea[] NOT NULL,
    lost bigint NOT NULL,
    injected bigint NOT NULL,
    PRIMARY KEY (contract, number)
);
CREATE INDEX ON violations (asn, arrival);

CREATE TABLE stops (
    asn asn,
    prefix cidr,
    contract bigint NOT NULL REFERENCES contracts ON DELETE CASCADE,
    reason text NOT NULL,
    -- NULL is until it is lifted.
    until timestamptz,
    PRIMARY KEY (asn, prefix)
);
CREATE INDEX ON stops (contract);
CREATE VIEW stops_in_force AS SELECT asn, prefix, contract, reason, until FROM stops WHERE until IS NULL OR until > now();

-- AS 0 is the default. A limit that is NULL is as in the default.
CREATE TABLE quotas (
    asn asn PRIMARY KEY,
    contracts bigint,
    rules bigint,
    reserve double precision
);
