package api

import (
	"context"
	"errors"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "ixward/proto/go/registry/v1"
	"ixward/services/registry/internal/store"
)

// write makes a change in the caller's name.
func (s *Service) write(ctx context.Context, change func(*store.Tx) error) error {
	who := callerOf(ctx)
	if who.Role == pb.Role_ROLE_MEMBER_ADMIN {
		// By member, since an admin can make more admins.
		if err := s.keepPace(ctx, adminPace, store.Numbers[int64](who.ASNs)...); err != nil {
			return err
		}
	}
	return s.store.Write(ctx, who.Name(), func(tx *store.Tx) error {
		if err := s.checkUnchanged(ctx, tx, who); err != nil {
			return err
		}
		return change(tx)
	})
}

// checkUnchanged fails if a user has lost rights since its call was admitted. It could otherwise give them back to itself.
func (s *Service) checkUnchanged(ctx context.Context, tx *store.Tx, who caller) error {
	if who.Role == pb.Role_ROLE_UNSPECIFIED || s.admins[who.Name()] {
		return nil
	}
	view, err := tx.View(ctx)
	if err != nil {
		return err
	}
	now := s.classify(who, view)
	if now.Role != who.Role || slices.ContainsFunc(who.ASNs, func(asn uint32) bool { return !now.sees(asn) }) {
		return status.Errorf(codes.PermissionDenied, "the rights of %s changed during the call", who.Name())
	}
	return nil
}

var errDryRun = errors.New("dry run")

// try is write, but a dry run is rolled back, so that it fails exactly where the real change would.
func (s *Service) try(ctx context.Context, dryRun bool, change func(*store.Tx) error) error {
	err := s.write(ctx, func(tx *store.Tx) error {
		if err := change(tx); err != nil || !dryRun {
			return err
		}
		return errDryRun
	})
	if errors.Is(err, errDryRun) {
		return nil
	}
	return err
}
