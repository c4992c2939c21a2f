-- +goose Up

-- What a member's IRR data and ROAs take before they are merged. If `authorised` is NULL, they found no room.
ALTER TABLE members ADD prefix_bytes bigint NOT NULL DEFAULT 0;
-- Near enough until the next import.
UPDATE members SET prefix_bytes = length(authorised) WHERE authorised IS NOT NULL;
