-- +goose Up

CREATE DOMAIN asn AS bigint CHECK (VALUE BETWEEN 0 AND 4294967295);

-- One row. Every change locks it first, so changes happen one after another.
CREATE TABLE state (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    -- Whose database this is.
    role text NOT NULL DEFAULT '',
    -- Random rather than counted, so that a restored database cannot repeat one with other content.
    revision text NOT NULL DEFAULT gen_random_uuid(),
    prefix_revision text NOT NULL DEFAULT gen_random_uuid(),
    server_key bytea,
    server_endpoint text NOT NULL DEFAULT '',
    -- The SHA-256 and the version of the draft that the exchange has sent, or that the partner has signed.
    proposed bytea,
    proposed_version bigint NOT NULL DEFAULT 0
);
INSERT INTO state DEFAULT VALUES;

-- One row.
CREATE TABLE link (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    last_ok timestamptz NOT NULL DEFAULT 'epoch',
    error text NOT NULL DEFAULT ''
);
INSERT INTO link DEFAULT VALUES;

-- Encoded messages: the signed directory, the exchange's draft, and the other operator's claims.
CREATE TABLE documents (
    name text PRIMARY KEY,
    digest bytea NOT NULL,
    content bytea NOT NULL
);
-- Compressing a large directory would delay every change.
ALTER TABLE documents ALTER content SET STORAGE EXTERNAL;

CREATE TABLE members (
    asn asn PRIMARY KEY,
    name text NOT NULL,
    -- Each an encoded Authorisation: the IRR data, and that together with the ROAs. NULL is no data.
    irr bytea,
    authorised bytea
);

CREATE TABLE roas (
    asn asn PRIMARY KEY,
    -- An encoded Authorisation.
    ranges bytea NOT NULL
);

CREATE TABLE ports (
    id bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    asn asn NOT NULL REFERENCES members ON DELETE CASCADE,
    addresses inet[] NOT NULL,
    macs macaddr[] NOT NULL,
    key bytea UNIQUE CHECK (length(key) = 32),
    -- This enrolment has had a position in the directory.
    placed boolean NOT NULL DEFAULT false
);
CREATE INDEX ON ports (asn);

-- Keys that were replaced. One with no port was removed.
CREATE TABLE former_keys (
    key bytea PRIMARY KEY CHECK (length(key) = 32),
    asn asn NOT NULL,
    port_id bigint REFERENCES ports ON DELETE SET NULL,
    since timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON former_keys (port_id);

CREATE TABLE tokens (
    hash bytea PRIMARY KEY,
    port_id bigint NOT NULL REFERENCES ports ON DELETE CASCADE,
    expires timestamptz NOT NULL,
    spent_by bytea
);
CREATE INDEX ON tokens (port_id);

CREATE TABLE users (
    -- An email address, or "key" and a key in base64.
    name text PRIMARY KEY,
    role integer NOT NULL,
    asns bigint[] NOT NULL
);

CREATE TABLE audit_events (
    id bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    time timestamptz NOT NULL DEFAULT clock_timestamp(),
    actor text NOT NULL,
    action text NOT NULL,
    asn asn NOT NULL,
    detail text NOT NULL
);
CREATE INDEX ON audit_events (asn, id);

-- +goose StatementBegin
CREATE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION 'the audit log is append-only';
END
$$;
-- +goose StatementEnd

CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON audit_events
    FOR EACH STATEMENT EXECUTE FUNCTION refuse_change();
