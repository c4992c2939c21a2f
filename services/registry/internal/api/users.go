package api

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "ixward/proto/go/registry/v1"
	"ixward/services/registry/internal/directory"
	"ixward/services/registry/internal/identity"
	"ixward/services/registry/internal/store"
	"ixward/services/registry/internal/store/db"
)

const maxUsers = 50_000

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
		return "", status.Errorf(codes.FailedPrecondition, "%s is an admin in the registry's configuration, and can be changed only there", who.Name())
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
		if old, exists := view.Users[name]; old.Role == user.Role && slices.Equal(old.ASNs, user.ASNs) {
			return nil
		} else if !exists && len(view.Users) >= maxUsers {
			return status.Errorf(codes.ResourceExhausted, "a registry has at most %d users", maxUsers)
		}
		tx.Audit("user.put", 0, "%s: %s %v", name, user.Role, user.ASNs)
		return tx.PutUser(ctx, db.PutUserParams{Name: name, Role: int32(user.Role), ASNs: store.Numbers[int64](user.ASNs)})
	})
	return &pb.PutUserResponse{User: describeUser(name, user)}, err
}

func (s *Service) ListUsers(ctx context.Context, request *pb.ListUsersRequest) (*pb.ListUsersResponse, error) {
	view, err := s.store.Fresh(ctx)
	if err != nil {
		return nil, err
	}
	names, next, err := page(request, slices.Sorted(maps.Keys(view.Users)), func(name string) string { return name }, everything)
	response := &pb.ListUsersResponse{NextPageToken: next}
	for _, name := range names {
		response.Users = append(response.Users, describeUser(name, view.Users[name]))
	}
	return response, err
}

func (s *Service) DeleteUser(ctx context.Context, request *pb.DeleteUserRequest) (*pb.DeleteUserResponse, error) {
	name, err := s.userName(request.Email, request.Key)
	if err != nil {
		return nil, err
	}
	return &pb.DeleteUserResponse{}, s.write(ctx, func(tx *store.Tx) error {
		deleted, err := tx.DeleteUser(ctx, name)
		if err == nil && deleted == 0 {
			return status.Errorf(codes.NotFound, "%s is not a user", name)
		}
		tx.Audit("user.remove", 0, "%s", name)
		return err
	})
}

func (s *Service) WhoAmI(ctx context.Context, _ *pb.WhoAmIRequest) (*pb.WhoAmIResponse, error) {
	view, err := s.store.Fresh(ctx)
	if err != nil && callerOf(ctx).kinds&operatorAdmin == 0 {
		return nil, err
	}
	who := s.classify(callerOf(ctx), view)
	response := &pb.WhoAmIResponse{User: describeUser(who.Name(), who.User), RouteServer: who.kinds&routeServer != 0, Actor: who.Name()}
	if who.kinds&(enrolledKey|listedKey) != 0 {
		response.PortAsn = holderOf(view, who.Key)
	}
	return response, nil
}

func (s *Service) ListAuditEvents(ctx context.Context, request *pb.ListAuditEventsRequest) (*pb.ListAuditEventsResponse, error) {
	query, err := newestFirst(ctx, request, request.Asn)
	if err != nil {
		return nil, err
	}
	queries, err := s.store.Queries()
	if err != nil {
		return nil, err
	}
	rows, err := queries.ListAuditEvents(ctx, db.ListAuditEventsParams(query))
	var response pb.ListAuditEventsResponse
	if size := pageSize(request); len(rows) > size {
		rows, response.NextPageToken = rows[:size], pageToken(strconv.FormatInt(rows[size-1].ID, 10))
	}
	for _, row := range rows {
		response.Events = append(response.Events, &pb.AuditEvent{
			Id: uint64(row.ID), Time: uint64(row.Time.Unix()), Actor: row.Actor, Action: row.Action, Asn: row.ASN, Detail: row.Detail,
		})
	}
	return &response, err
}
