-- +goose Up

-- What a member's IRR data and ROAs take before they are merged. If `authorised` is NULL, they found no room.
ALTER TABLE members ADD prefix_bytes bigint NOT NULL DEFAULT 0;
-- Near enough until the next import.
UPDATE members SET prefix_bytes = length(authorised) WHERE authorised IS NOT NULL;

-- When it changed its key, for a day. The former keys cannot tell, since one may be enrolled again.
ALTER TABLE ports ADD key_changes timestamptz[] NOT NULL DEFAULT '{}';
-- How many keys its own admins have revoked.
ALTER TABLE members ADD revoked_keys bigint NOT NULL DEFAULT 0;
