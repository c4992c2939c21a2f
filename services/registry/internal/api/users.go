package api

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "ixward/proto/go/registry/v1"
	"ixward/services/registry/internal/directory"
	"ixward/services/registry/internal/identity"
	"ixward/services/registry/internal/store"
	"ixward/services/registry/internal/store/db"
)

const (
	maxUsers = 50_000
	// Past this only staff can give a member another admin, so that no member uses up the registry's users.
	maxAdmins = 100
	// Each of an admin's calls walks its members.
	maxUserMembers = 1000
)

// userName is a user that the API may change.
func (s *Service) userName(email string, rawKey []byte) (string, error) {
	var who identity.Identity
	var ok bool
	if len(rawKey) == 0 {
		who.Email, ok = identity.ParseEmail(email)
	} else if key, err := directory.ParseKey(rawKey); err == nil {
		who.Key, ok = key, email == ""
	}
	switch {
	case !ok:
		return "", invalid("a user is either an email address in ASCII or a key of 32 bytes")
	case s.admins[who.Name()]:
		return "", status.Errorf(
			codes.FailedPrecondition,
			"%s is an admin in the registry's configuration, and can be changed only there",
			who.Name(),
		)
	}
	return who.Name(), nil
}

func describeUser(name string, user store.User) *pb.User {
	described := &pb.User{Role: user.Role, Asns: user.ASNs}
	var key directory.Key
	if text, isKey := strings.CutPrefix(name, "key "); isKey && key.UnmarshalText([]byte(text)) == nil {
		described.Key = key[:]
	} else if strings.Contains(name, "@") {
		described.Email = name
	}
	return described
}

func (s *Service) PutUser(ctx context.Context, request *pb.PutUserRequest) (*pb.PutUserResponse, error) {
	name, err := s.userName(request.User.GetEmail(), request.User.GetKey())
	if err != nil {
		return nil, err
	}
	user := store.User{Role: request.User.Role, ASNs: slices.Compact(slices.Sorted(slices.Values(request.User.Asns)))}
	if kind := roleKinds[user.Role]; kind == 0 || (kind == memberAdmin) != (len(user.ASNs) > 0) {
		return nil, invalid("a user needs a role, and AS numbers if and only if it is a member admin")
	}
	if !callerOf(ctx).sees(0) && user.Role != pb.Role_ROLE_MEMBER_ADMIN {
		return nil, errStaff
	}
	err = s.write(ctx, func(tx *store.Tx) error {
		view, err := tx.View(ctx)
		if err != nil {
			return err
		}
		for _, asn := range user.ASNs {
			if _, err := findMember(ctx, view, asn); err != nil {
				return err
			}
		}
		if err := checkRoom(callerOf(ctx), view, name, user); err != nil {
			return err
		}
		return replaceUser(ctx, tx, name, view.Users[name], user)
	})
	return &pb.PutUserResponse{User: describeUser(name, user)}, err
}

var errStaff = status.Error(
	codes.PermissionDenied,
	"only an operator admin can add, change or remove the operator's own users",
)

func checkRoom(who caller, view *store.View, name string, user store.User) error {
	old, exists := view.Users[name]
	if !exists && len(view.Users) >= maxUsers {
		return status.Errorf(codes.ResourceExhausted, "a registry has at most %d users", maxUsers)
	}
	if who.sees(0) {
		return nil
	}
	admins := map[uint32]int{}
	for _, other := range view.Users {
		for _, asn := range other.ASNs {
			admins[asn]++
		}
	}
	for _, asn := range user.ASNs {
		if admins[asn] >= maxAdmins && !slices.Contains(old.ASNs, asn) {
			return status.Errorf(
				codes.ResourceExhausted,
				"AS%d has %d admins, and only the operator can add more",
				asn,
				admins[asn],
			)
		}
	}
	return nil
}

// replaceUser takes the zero value for no user. It leaves the user those members that the caller does not see.
func replaceUser(ctx context.Context, tx *store.Tx, name string, old, user store.User) error {
	if who := callerOf(ctx); !who.sees(0) {
		if isStaff(old) {
			return errStaff
		}
		if others := slices.DeleteFunc(slices.Clone(old.ASNs), who.sees); len(others) > 0 {
			user = store.User{Role: old.Role, ASNs: slices.Sorted(slices.Values(append(others, user.ASNs...)))}
		}
	}
	if len(user.ASNs) > max(maxUserMembers, len(old.ASNs)) {
		return status.Errorf(codes.ResourceExhausted, "a user can be the admin of at most %d members", maxUserMembers)
	}
	auditUser(tx, name, old, user)
	if user.Role == pb.Role_ROLE_UNSPECIFIED {
		_, err := tx.DeleteUser(ctx, name)
		return err
	}
	return tx.PutUser(ctx, db.PutUserParams{Name: name, Role: int32(user.Role), ASNs: store.Numbers[int64](user.ASNs)})
}

// dismissAdmins takes members that go from their admins, who would otherwise be in charge again if the AS came back.
func dismissAdmins(ctx context.Context, tx *store.Tx, view *store.View, removed []uint32) error {
	removed = slices.Sorted(slices.Values(removed))
	goes := func(asn uint32) bool {
		_, found := slices.BinarySearch(removed, asn)
		return found
	}
	for name, old := range view.Users {
		if !slices.ContainsFunc(old.ASNs, goes) {
			continue
		}
		var user store.User
		if left := slices.DeleteFunc(slices.Clone(old.ASNs), goes); len(left) > 0 {
			user = store.User{Role: old.Role, ASNs: left}
		}
		if err := replaceUser(ctx, tx, name, old, user); err != nil {
			return err
		}
	}
	return nil
}

func isStaff(user store.User) bool { return roleKinds[user.Role]&(operatorAdmin|readOnly) != 0 }

// auditUser gives each member an event of its own, which names no other. With no event, the change is rolled back.
func auditUser(tx *store.Tx, name string, old, user store.User) {
	if isStaff(old) && !isStaff(user) {
		tx.Audit("user.remove", 0, "%s", name)
	}
	for _, asn := range old.ASNs {
		if !slices.Contains(user.ASNs, asn) {
			tx.Audit("user.remove", asn, "%s", name)
		}
	}
	if isStaff(user) && user.Role != old.Role {
		tx.Audit("user.put", 0, "%s: %s", name, user.Role)
	}
	for _, asn := range user.ASNs {
		if !slices.Contains(old.ASNs, asn) {
			tx.Audit("user.put", asn, "%s: %s", name, user.Role)
		}
	}
}

// seenBy leaves out the members that the caller does not see. It is false if the caller does not see the user at all.
func seenBy(who caller, user store.User) (store.User, bool) {
	if who.sees(0) {
		return user, user.Role != pb.Role_ROLE_UNSPECIFIED
	}
	user.ASNs = slices.DeleteFunc(slices.Clone(user.ASNs), func(asn uint32) bool { return !who.sees(asn) })
	return user, len(user.ASNs) > 0
}

func (s *Service) ListUsers(ctx context.Context, request *pb.ListUsersRequest) (*pb.ListUsersResponse, error) {
	scope, err := scopeOf(ctx, request)
	if err != nil {
		return nil, err
	}
	view, err := s.store.Fresh(ctx)
	if err != nil {
		return nil, err
	}
	who, found := callerOf(ctx), map[string]store.User{}
	for name, user := range view.Users {
		user, _ = seenBy(who, user)
		inScope := scope.Everyone || slices.ContainsFunc(user.ASNs, scope.has)
		if inScope && (scope.search.finds(name) || slices.ContainsFunc(user.ASNs, scope.search.findsASN)) {
			found[name] = user
		}
	}
	names, next, err := page(
		request,
		slices.Sorted(maps.Keys(found)),
		func(name string) string { return name },
		everything,
	)
	response := &pb.ListUsersResponse{NextPageToken: next}
	for _, name := range names {
		response.Users = append(response.Users, describeUser(name, found[name]))
	}
	return response, err
}

func (s *Service) DeleteUser(ctx context.Context, request *pb.DeleteUserRequest) (*pb.DeleteUserResponse, error) {
	name, err := s.userName(request.Email, request.Key)
	if err != nil {
		return nil, err
	}
	return &pb.DeleteUserResponse{}, s.write(ctx, func(tx *store.Tx) error {
		view, err := tx.View(ctx)
		if err != nil {
			return err
		}
		if _, seen := seenBy(callerOf(ctx), view.Users[name]); !seen {
			// A member admin does not learn whether there is such a user.
			return cmp.Or(within(ctx, 0), status.Errorf(codes.NotFound, "%s is not a user", name))
		}
		return replaceUser(ctx, tx, name, view.Users[name], store.User{})
	})
}

func (s *Service) WhoAmI(ctx context.Context, _ *pb.WhoAmIRequest) (*pb.WhoAmIResponse, error) {
	view, err := s.store.Fresh(ctx)
	if err != nil && callerOf(ctx).kinds&operatorAdmin == 0 {
		return nil, err
	}
	who := s.classify(callerOf(ctx), view)
	response := &pb.WhoAmIResponse{
		User:        describeUser(who.Name(), who.User),
		RouteServer: who.kinds&routeServer != 0,
		Actor:       who.Name(),
	}
	if who.kinds&(enrolledKey|listedKey) != 0 {
		response.PortAsn = holderOf(view, who.Key)
	}
	return response, nil
}
