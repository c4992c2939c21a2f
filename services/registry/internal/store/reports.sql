-- name: PutReport :exec
INSERT INTO reports (name, content) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET content = $2, received = now();

-- name: ListReports :many
-- By the database's clock, on which all replicas agree.
SELECT name, received, content, (received > now() - interval '30 seconds')::boolean AS fresh
FROM reports WHERE name = ANY(sqlc.arg(names)::text[]);

-- name: ListRefusalDigests :many
SELECT position, digest FROM refusal_lists WHERE pair = $1;

-- name: DeleteRefusalLists :exec
-- Those of pairs that have ended go too.
DELETE FROM refusal_lists
WHERE pair = sqlc.arg(pair) AND position = ANY(sqlc.arg(positions)::integer[]) OR pair <> ALL(sqlc.arg(pairs)::integer[]);

-- name: AddRefusalLists :copyfrom
INSERT INTO refusal_lists (pair, position, digest) VALUES ($1, $2, $3);

-- name: AddRefusals :copyfrom
INSERT INTO refusals (pair, position, asn, prefix, origin_asn, reason, kind, relayed_asn) VALUES ($1, $2, $3, $4, $5, $6, $7, $8);

-- name: ListRefusals :many
SELECT DISTINCT asn, position, prefix, origin_asn, reason, kind, relayed_asn FROM refusals
WHERE (asn, position, prefix, origin_asn, reason, kind, relayed_asn) > (
        sqlc.arg(last_asn)::bigint, sqlc.arg(last_position)::integer, sqlc.arg(last_prefix)::cidr, sqlc.arg(last_origin)::bigint,
        sqlc.arg(last_reason)::integer, sqlc.arg(last_kind)::integer, sqlc.arg(last_relayed)::bigint)
    AND pair = ANY(sqlc.arg(pairs)::integer[])
    AND (sqlc.arg(everyone)::boolean OR asn = ANY(sqlc.arg(asns)::bigint[]))
    AND (sqlc.arg(reason)::integer = 0 OR reason = sqlc.arg(reason)::integer)
    AND (NOT sqlc.arg(searching)::boolean OR asn = ANY(sqlc.arg(members)::bigint[])
        OR origin_asn = sqlc.narg(origin)::bigint OR prefix && sqlc.narg(overlapping)::cidr)
ORDER BY asn, position, prefix, origin_asn, reason, kind, relayed_asn LIMIT sqlc.arg(most);
