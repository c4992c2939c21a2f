package api

import (
	"context"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "ixward/proto/go/registry/v1"
	"ixward/services/registry/internal/directory"
	"ixward/services/registry/internal/store"
	"ixward/services/registry/internal/store/db"
)

const (
	maxReasonBytes = 500
	// A revocation is for good, and all share an operator's room for them. So one member's admins get a small part,
	// and all members' together leave half to staff.
	maxRevokedByMember  = 256
	maxRevokedByMembers = directory.MaxRevoked / 2
)

func checkReason(reason string) error {
	if len(reason) > maxReasonBytes || !directory.Printable(reason) {
		return invalid("a reason must have at most %d bytes and no control characters", maxReasonBytes)
	}
	return nil
}

func (s *Service) RevokeKey(ctx context.Context, request *pb.RevokeKeyRequest) (*pb.RevokeKeyResponse, error) {
	if err := checkReason(request.Reason); err != nil {
		return nil, err
	}
	var response pb.RevokeKeyResponse
	err := s.write(ctx, func(tx *store.Tx) error {
		view, err := tx.View(ctx)
		if err != nil {
			return err
		}
		asn, keys, err := revocationTarget(ctx, view, request)
		if err != nil {
			return err
		}
		next, err := view.Publication.Revoke(keys)
		if err != nil {
			return status.Error(codes.FailedPrecondition, err.Error())
		}
		if response.Keys = directory.RawKeys(keys); next == view.Publication {
			return nil
		}
		if callerOf(ctx).Role == pb.Role_ROLE_MEMBER_ADMIN {
			if err := chargeRevocation(ctx, tx, asn, view.Publication, next); err != nil {
				return err
			}
		}
		tx.Audit("key.revoke", asn, "keys %v, for the reason %q", keys, request.Reason)
		return tx.Publish(ctx, next)
	})
	return &response, err
}

func chargeRevocation(ctx context.Context, tx *store.Tx, asn uint32, before, next *directory.Publication) error {
	total, err := tx.AddRevokedKeys(ctx, db.AddRevokedKeysParams{ASN: asn, More: int64(next.OwnRevoked() - before.OwnRevoked())})
	switch {
	case err != nil:
		return err
	case total > maxRevokedByMember:
		return status.Errorf(codes.ResourceExhausted,
			"a member's admins can revoke %d keys in all: enrol a new key, or ask the operator's staff", maxRevokedByMember)
	case next.OwnRevoked() > maxRevokedByMembers:
		return status.Errorf(codes.ResourceExhausted,
			"past %d revoked keys only the operator's staff can revoke: ask them, or enrol a new key", maxRevokedByMembers)
	}
	return nil
}

func revocationTarget(ctx context.Context, view *store.View, request *pb.RevokeKeyRequest) (uint32, []directory.Key, error) {
	if target, ok := request.Target.(*pb.RevokeKeyRequest_Address); ok {
		port, err := findPort(ctx, view, target.Address)
		if err != nil {
			return 0, nil, err
		}
		keys := view.KeysOf(port.Port)
		if len(keys) == 0 {
			err = status.Errorf(codes.FailedPrecondition, "%s has no key", port)
		}
		return port.ASN, keys, err
	}
	key, err := directory.ParseKey(request.GetKey())
	if err != nil {
		return 0, nil, invalid("%v", err)
	}
	asn := holderOf(view, key)
	if err = within(ctx, asn); err == nil && asn == 0 {
		err = status.Errorf(codes.NotFound, "no port has or had the key %s", key)
	}
	return asn, []directory.Key{key}, err
}

// holderOf is the AS whose key this is or was, or 0.
func holderOf(view *store.View, key directory.Key) uint32 {
	if member, ok := view.Publication.Member(key); ok {
		return member.ASN
	}
	if port := view.PortByKey(key); port != nil {
		return port.ASN
	}
	return view.Former[key].ASN
}
