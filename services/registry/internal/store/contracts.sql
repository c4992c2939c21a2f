-- name: AddContracts :batchexec
-- It looks first, because a conflict would use up a number.
INSERT INTO contracts (asn, position, id, prefix, address, started)
SELECT sqlc.arg(asn)::asn, sqlc.arg(position)::bigint, sqlc.arg(id)::bytea, sqlc.arg(prefix)::cidr, sqlc.arg(address)::inet, sqlc.arg(started)::timestamptz
WHERE NOT EXISTS (
    SELECT FROM contracts AS c WHERE c.asn = sqlc.arg(asn) AND c.position = sqlc.arg(position) AND c.id = sqlc.arg(id) AND c.prefix = sqlc.arg(prefix)
)
ON CONFLICT DO NOTHING;

-- name: ReviseContracts :batchexec
UPDATE contracts SET
    revision = sqlc.arg(revision), address = sqlc.arg(address), rules = sqlc.arg(rules), reserve = sqlc.arg(reserve),
    standby = sqlc.arg(standby), expires = sqlc.arg(expires), ended = sqlc.arg(ended), ending = sqlc.arg(ending),
    instances = sqlc.arg(instances), problem = sqlc.arg(problem), verified = GREATEST(verified, sqlc.arg(verified)),
    violated = GREATEST(violated, sqlc.arg(violated)), unverified = GREATEST(unverified, sqlc.arg(unverified)),
    simulated = simulated OR sqlc.arg(simulated)
WHERE asn = sqlc.arg(asn) AND position = sqlc.arg(position) AND id = sqlc.arg(id) AND prefix = sqlc.arg(prefix) AND revision < sqlc.arg(revision);

-- name: AddViolations :batchexec
INSERT INTO violations (contract, asn, number, time, instances, lost, injected)
SELECT c.number, c.asn, sqlc.arg(number)::bigint, sqlc.arg(time)::timestamptz, sqlc.arg(instances)::bytea[], sqlc.arg(lost)::bigint, sqlc.arg(injected)::bigint
FROM contracts AS c WHERE c.asn = sqlc.arg(asn) AND c.position = sqlc.arg(position) AND c.id = sqlc.arg(id) AND c.prefix = sqlc.arg(prefix)
ON CONFLICT DO NOTHING;

-- name: TrimContracts :exec
DELETE FROM contracts AS c
WHERE c.asn = sqlc.arg(asn) AND (c.ended IS NOT NULL OR c.expires <= now())
    AND c.number <= (SELECT k.number FROM contracts AS k WHERE k.asn = sqlc.arg(asn) ORDER BY k.number DESC LIMIT 1 OFFSET sqlc.arg(keep))
    AND NOT EXISTS (SELECT FROM stops_in_force AS s WHERE s.contract = c.number);

-- name: TrimViolations :exec
DELETE FROM violations AS v
WHERE v.asn = sqlc.arg(asn)
    AND v.arrival <= (SELECT k.arrival FROM violations AS k WHERE k.asn = sqlc.arg(asn) ORDER BY k.arrival DESC LIMIT 1 OFFSET sqlc.arg(keep));

-- name: ListContracts :many
SELECT * FROM contracts AS c
WHERE c.number < sqlc.arg(before) AND (sqlc.arg(everyone)::boolean OR c.asn = ANY(sqlc.arg(asns)::bigint[]))
    AND (sqlc.arg(ended)::boolean OR c.ended IS NULL AND c.expires > now() OR c.number IN (SELECT s.contract FROM stops_in_force AS s))
    AND (sqlc.arg(search)::text = '' OR c.asn = sqlc.narg(number)::bigint OR c.prefix && sqlc.narg(overlapping)::cidr
        OR strpos(text(c.prefix) || ' ' || host(c.address), sqlc.arg(search)::text) > 0)
ORDER BY c.number DESC LIMIT sqlc.arg(most);

-- name: CountContracts :one
SELECT count(*) AS lasting, count(*) FILTER (WHERE violated > 0) AS violated FROM contracts WHERE ended IS NULL AND expires > now();

-- name: GetContract :one
SELECT * FROM contracts WHERE number = $1;

-- name: ListViolations :many
SELECT * FROM violations WHERE contract = $1 ORDER BY number;

-- name: ListStops :many
SELECT * FROM stops_in_force ORDER BY asn, prefix;

-- name: PutStop :exec
INSERT INTO stops (asn, prefix, contract, reason, until) VALUES ($1, $2, $3, $4, $5)
ON CONFLICT (asn, prefix) DO UPDATE SET contract = $3, reason = $4, until = $5;

-- name: DeleteStop :exec
DELETE FROM stops WHERE asn = $1 AND prefix = $2;

-- name: ListQuotas :many
SELECT * FROM quotas ORDER BY asn;

-- name: PutQuota :exec
INSERT INTO quotas (asn, contracts, rules, reserve) VALUES ($1, $2, $3, $4)
ON CONFLICT (asn) DO UPDATE SET contracts = $2, rules = $3, reserve = $4;

-- name: DeleteQuota :execrows
DELETE FROM quotas WHERE asn = $1;
