-- +goose Up

-- This operator's own.
CREATE TABLE route_servers (
    pair integer PRIMARY KEY CHECK (pair BETWEEN 0 AND 15),
    key bytea NOT NULL CHECK (length(key) = 32),
    endpoint text NOT NULL
);
INSERT INTO route_servers SELECT 0, server_key, server_endpoint FROM state WHERE server_key IS NOT NULL;
ALTER TABLE state DROP server_key, DROP server_endpoint;

-- 0 is no limit.
CREATE DOMAIN prefix_limit AS bigint CHECK (VALUE BETWEEN 0 AND 4294967295);

ALTER TABLE members
    ADD gateway boolean NOT NULL DEFAULT false,
    ADD imported_limit_ipv4 prefix_limit NOT NULL DEFAULT 0,
    ADD imported_limit_ipv6 prefix_limit NOT NULL DEFAULT 0,
    ADD staff_limit_ipv4 prefix_limit NOT NULL DEFAULT 0,
    ADD staff_limit_ipv6 prefix_limit NOT NULL DEFAULT 0;

-- The port takes no routes from the classic route server.
ALTER TABLE ports ADD moved boolean NOT NULL DEFAULT false;
-- These already use an agent, and a gateway must not expose the other members' policy towards them.
UPDATE ports SET moved = true WHERE key IS NOT NULL;

UPDATE state SET revision = DEFAULT;
