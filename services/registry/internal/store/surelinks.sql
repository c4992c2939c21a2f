-- name: SetSurelinkEndpoints :one
-- It gives the number of changes in the last day, with this one.
UPDATE ports SET surelink_endpoints = $2,
    surelink_changes = ARRAY(SELECT t FROM unnest(surelink_changes) AS t WHERE t > now() - interval '1 day') || now()
WHERE id = $1 RETURNING cardinality(surelink_changes);

-- name: AddPathHealth :batchexec
INSERT INTO path_health (port_id, asn, peer_asn, path, started, ended, alarmed, health) VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
ON CONFLICT DO NOTHING;

-- name: TrimPathHealth :exec
DELETE FROM path_health AS h
WHERE h.port_id = sqlc.arg(port_id)
    AND h.number <= (SELECT k.number FROM path_health AS k WHERE k.port_id = sqlc.arg(port_id) ORDER BY k.number DESC LIMIT 1 OFFSET sqlc.arg(keep));

-- name: ExpirePathHealth :exec
DELETE FROM path_health WHERE ended < $1;

-- name: ListPathHealth :many
SELECT h.number, h.asn, h.health, p.addresses FROM path_health AS h JOIN ports AS p ON p.id = h.port_id
WHERE h.number < sqlc.arg(before) AND (sqlc.arg(everyone)::boolean OR h.asn = ANY(sqlc.arg(asns)::bigint[]))
    AND (sqlc.arg(peer_asn)::bigint = 0 OR h.peer_asn = sqlc.arg(peer_asn)::bigint)
    AND (sqlc.arg(path)::text = '' OR h.path = sqlc.arg(path)::text)
    AND h.ended >= sqlc.arg(since) AND (h.alarmed OR NOT sqlc.arg(alarmed)::boolean)
ORDER BY h.number DESC LIMIT sqlc.arg(most);

-- name: DeletePathHealth :execrows
DELETE FROM path_health
WHERE asn = sqlc.arg(asn) AND (sqlc.arg(port_id)::bigint = 0 OR port_id = sqlc.arg(port_id)::bigint)
    AND (sqlc.arg(peer_asn)::bigint = 0 OR peer_asn = sqlc.arg(peer_asn)::bigint);
