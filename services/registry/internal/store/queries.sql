-- name: GetState :one
SELECT * FROM state;

-- name: LockState :one
SELECT * FROM state FOR UPDATE;

-- name: Announce :exec
WITH revised AS (UPDATE state SET revision = DEFAULT RETURNING revision)
SELECT pg_notify('ixward_registry', '') FROM revised;

-- name: RevisePrefixes :exec
UPDATE state SET prefix_revision = DEFAULT;

-- name: SetRole :exec
UPDATE state SET role = $1;

-- name: ListRouteServers :many
SELECT * FROM route_servers;

-- name: PutRouteServer :exec
INSERT INTO route_servers (pair, key, endpoint) VALUES ($1, $2, $3)
ON CONFLICT (pair) DO UPDATE SET key = excluded.key, endpoint = excluded.endpoint;

-- name: DeleteRouteServer :exec
DELETE FROM route_servers WHERE pair = $1;

-- name: SetProposed :exec
UPDATE state SET proposed = $1, proposed_version = $2;

-- name: WithdrawProposed :exec
UPDATE state SET proposed = NULL, proposed_version = 0 WHERE proposed = $1;

-- name: TryToLead :one
SELECT pg_try_advisory_lock(hashtext('ixward link'));

-- name: GetLink :one
SELECT last_ok, error, (now() - last_ok < '30 seconds')::boolean AS recent FROM link;

-- name: SetLink :exec
UPDATE link SET error = sqlc.arg(error), last_ok = CASE WHEN sqlc.arg(error)::text = '' THEN now() ELSE last_ok END;

-- name: GetDocument :one
SELECT digest, (CASE WHEN digest = sqlc.arg(known) THEN NULL ELSE content END)::bytea AS content FROM documents WHERE name = sqlc.arg(name);

-- name: PutDocument :exec
INSERT INTO documents (name, digest, content) VALUES ($1, $2, $3)
ON CONFLICT (name) DO UPDATE SET digest = excluded.digest, content = excluded.content;

-- name: ListMembers :many
SELECT asn, name, gateway, imported_limit_ipv4, imported_limit_ipv6, staff_limit_ipv4, staff_limit_ipv6 FROM members ORDER BY asn;

-- name: PutMembers :batchexec
INSERT INTO members (asn, name, gateway, imported_limit_ipv4, imported_limit_ipv6, staff_limit_ipv4, staff_limit_ipv6)
VALUES ($1, $2, $3, $4, $5, $6, $7)
ON CONFLICT (asn) DO UPDATE SET name = $2, gateway = $3, imported_limit_ipv4 = $4, imported_limit_ipv6 = $5, staff_limit_ipv4 = $6, staff_limit_ipv6 = $7;

-- name: DeleteMembers :exec
DELETE FROM members WHERE asn = ANY(sqlc.arg(asns)::bigint[]);

-- name: ListIRR :many
SELECT asn, irr, authorised, prefix_bytes FROM members WHERE asn = ANY(sqlc.arg(asns)::bigint[]);

-- name: SetIRR :exec
UPDATE members SET irr = $2 WHERE asn = $1;

-- name: ListAuthorised :many
SELECT asn, authorised FROM members WHERE authorised IS NOT NULL OR prefix_bytes > 0;

-- name: ListPrefixSizes :many
SELECT asn, prefix_bytes, (authorised IS NOT NULL)::boolean AS merged FROM members WHERE prefix_bytes > 0;

-- name: SetAuthorised :batchexec
UPDATE members SET authorised = $2, prefix_bytes = $3 WHERE asn = $1;

-- name: HasROAs :one
SELECT EXISTS (SELECT FROM roas);

-- name: ListROAs :many
SELECT * FROM roas;

-- name: ListROAsOf :many
SELECT * FROM roas WHERE asn = ANY(sqlc.arg(asns)::bigint[]);

-- name: PutROAs :exec
INSERT INTO roas (asn, ranges) SELECT unnest(sqlc.arg(asns)::bigint[]), unnest(sqlc.arg(ranges)::bytea[])
ON CONFLICT (asn) DO UPDATE SET ranges = excluded.ranges;

-- name: DeleteROAs :exec
DELETE FROM roas WHERE asn = ANY(sqlc.arg(asns)::bigint[]);

-- name: ListPorts :many
SELECT * FROM ports ORDER BY addresses[1];

-- name: GetPort :one
SELECT * FROM ports WHERE id = $1;

-- name: GetPortByKey :one
SELECT * FROM ports WHERE key = $1;

-- name: GetPortByAddress :one
SELECT * FROM ports WHERE sqlc.arg(address)::inet = ANY(addresses);

-- name: AddPorts :copyfrom
INSERT INTO ports (asn, addresses, macs) VALUES ($1, $2, $3);

-- name: ChangePorts :batchexec
UPDATE ports SET addresses = $2, macs = $3 WHERE id = $1;

-- name: DeletePorts :exec
DELETE FROM ports WHERE id = ANY(sqlc.arg(ids)::bigint[]);

-- name: SetPortKey :exec
UPDATE ports SET key = $2, placed = $3, key_changes = CASE WHEN key <> $2
    THEN ARRAY(SELECT moment FROM unnest(key_changes) AS moment WHERE moment > now() - interval '1 day') || now()
    ELSE key_changes END
WHERE id = $1;

-- name: SetPortMoved :exec
UPDATE ports SET moved = $2 WHERE id = $1;

-- name: MarkPlaced :exec
UPDATE ports SET placed = true WHERE NOT placed AND key IN (SELECT unnest(sqlc.arg(keys)::bytea[]));

-- name: ListFormerKeys :many
SELECT * FROM former_keys;

-- name: CountRecentKeys :one
SELECT count(*) FROM ports, unnest(key_changes) AS moment WHERE id = $1 AND moment > now() - interval '1 day';

-- name: AddRevokedKeys :one
UPDATE members SET revoked_keys = revoked_keys + sqlc.arg(more) WHERE asn = sqlc.arg(asn) RETURNING revoked_keys;

-- name: AddFormerKeys :batchexec
INSERT INTO former_keys (key, asn, port_id) VALUES ($1, $2, $3) ON CONFLICT (key) DO NOTHING;

-- name: ListOldestKeys :many
SELECT key FROM former_keys WHERE port_id = sqlc.arg(port_id) ORDER BY since DESC OFFSET sqlc.arg(keep);

-- name: DeleteFormerKey :exec
DELETE FROM former_keys WHERE key = $1;

-- name: GetToken :one
SELECT port_id, spent_by, (expires <= now())::boolean AS expired FROM tokens WHERE hash = $1;

-- name: ReplaceToken :one
WITH unspent AS (DELETE FROM tokens WHERE tokens.port_id = sqlc.arg(port_id) AND tokens.spent_by IS NULL)
INSERT INTO tokens (hash, port_id, expires) VALUES (sqlc.arg(hash), sqlc.arg(port_id), now() + sqlc.arg(seconds)::bigint * interval '1 second')
RETURNING expires;

-- name: SpendToken :exec
WITH earlier AS (DELETE FROM tokens WHERE tokens.port_id = sqlc.arg(port_id) AND tokens.hash <> sqlc.arg(hash))
UPDATE tokens SET spent_by = sqlc.arg(spent_by) WHERE tokens.hash = sqlc.arg(hash);

-- name: ListUsers :many
SELECT * FROM users;

-- name: PutUser :exec
INSERT INTO users (name, role, asns) VALUES ($1, $2, $3)
ON CONFLICT (name) DO UPDATE SET role = excluded.role, asns = excluded.asns;

-- name: DeleteUser :execrows
DELETE FROM users WHERE name = $1;

-- name: AddAuditEvents :copyfrom
INSERT INTO audit_events (actor, action, asn, detail) VALUES ($1, $2, $3, $4);

-- name: ListAuditEvents :many
-- The optional index in docs/registry.md has the same expression.
SELECT * FROM audit_events
WHERE id < sqlc.arg(before) AND (sqlc.arg(everyone)::boolean OR asn = ANY(sqlc.arg(asns)::bigint[]))
    AND (sqlc.arg(search)::text = '' OR asn = sqlc.narg(number)::bigint
        OR lower(actor || ' ' || action || ' ' || detail) LIKE '%' || sqlc.arg(search)::text || '%')
ORDER BY id DESC LIMIT sqlc.arg(most);
