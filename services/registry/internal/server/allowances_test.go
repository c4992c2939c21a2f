package server_test

import (
	"testing"

	"google.golang.org/grpc/codes"

	pb "ixward/proto/go/registry/v1"
	"ixward/services/registry/internal/pgtest"
)

func TestGoingBackToAFormerKeyCountsAsAChange(t *testing.T) {
	o, keys := newPair(t).partner, []key{newKey(), newKey()}
	o.addPort(64501, "192.0.2.1")
	for index := range 21 {
		o.enrol("192.0.2.1", keys[index%2])
	}
	refused(t, errOf(o.as(keys[1]).Enrol(o.ctx(), o.token("192.0.2.1"))), codes.ResourceExhausted, "20 times a day")
	o.enrol("192.0.2.1", keys[0])
	check(pgtest.Exec(o.config.DatabaseURL, "UPDATE ports SET key_changes = array_fill(now() - interval '2 days', '{20}')"))
	o.enrol("192.0.2.1", keys[1])
}

func TestAMemberUsesUpOnlyItsOwnRevocations(t *testing.T) {
	o := newPair(t).partner
	o.addPort(64501, "192.0.2.1")
	o.addPort(64502, "192.0.2.2")
	last, extra, others := newKey(), newKey(), newKey()
	o.enrol("192.0.2.1", last)
	o.enrol("192.0.2.1", extra)
	o.enrol("192.0.2.2", others)
	revoke := func(asn uint32, k key) error {
		admin := o.as(o.addUser(pb.Role_ROLE_MEMBER_ADMIN, asn))
		return errOf(admin.RevokeKey(o.ctx(), &pb.RevokeKeyRequest{Target: &pb.RevokeKeyRequest_Key{Key: k.Public[:]}}))
	}
	check(pgtest.Exec(o.config.DatabaseURL, "UPDATE members SET revoked_keys = 255 WHERE asn = 64501"))
	check(revoke(64501, last))
	check(revoke(64501, last))
	refused(t, revoke(64501, extra), codes.ResourceExhausted, "256 keys in all")
	check(revoke(64502, others))
	o.revoke(extra)
}
