package api

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "ixward/proto/go/registry/v1"
	"ixward/services/registry/internal/directory"
	"ixward/services/registry/internal/roster"
	"ixward/services/registry/internal/store"
	"ixward/services/registry/internal/store/db"
)

const (
	defaultTokenLifetime = 7 * 24 * time.Hour
	maxTokenLifetime     = 30 * 24 * time.Hour
	// Each new key costs every member a new directory.
	maxKeysADay = 20
)

// hashToken needs no salt or stretching, since a token has 128 random bits.
func hashToken(token string) []byte {
	hash := sha256.Sum256([]byte(strings.ToLower(strings.TrimSpace(token))))
	return hash[:]
}

// storedPort is nil if a query found none.
func storedPort(row db.Port, err error) (*roster.Port, error) {
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, nil
	}
	return store.PortOf(row), err
}

func (s *Service) CreateToken(ctx context.Context, request *pb.CreateTokenRequest) (*pb.CreateTokenResponse, error) {
	address, err := parseAddress(request.Address)
	if err != nil {
		return nil, err
	}
	lifetime := cmp.Or(time.Duration(request.LifetimeSeconds)*time.Second, defaultTokenLifetime)
	if lifetime > maxTokenLifetime {
		return nil, invalid("a token can last at most 30 days")
	}
	// The role keeps a member from handing one operator the token for the other.
	response := &pb.CreateTokenResponse{Token: s.store.Operator.Side.String() + "-" + strings.ToLower(rand.Text())}
	err = s.write(ctx, func(tx *store.Tx) error {
		port, err := storedPort(tx.GetPortByAddress(ctx, address))
		if err != nil {
			return err
		}
		if err := reachable(ctx, port, address); err != nil {
			return err
		}
		expires, err := tx.ReplaceToken(ctx, db.ReplaceTokenParams{Hash: hashToken(response.Token), PortID: port.ID, Seconds: int64(lifetime.Seconds())})
		response.Expires, response.Port = uint64(expires.Unix()), describePort(s.store.Current(), port)
		tx.Audit("token.create", port.ASN, "%s: until %s", port.Addresses[0], expires.UTC().Format(time.RFC3339))
		return err
	})
	return response, err
}

func (s *Service) findToken(ctx context.Context, queries *db.Queries, hash []byte) (db.GetTokenRow, error) {
	token, err := queries.GetToken(ctx, hash)
	if errors.Is(err, pgx.ErrNoRows) {
		err = status.Errorf(codes.PermissionDenied, "the %s does not know this token: it is mistyped, the other operator's, or replaced by a newer one", s.store.Operator.Side)
	}
	return token, err
}

func (s *Service) Enrol(ctx context.Context, request *pb.EnrolRequest) (*pb.EnrolResponse, error) {
	key, hash := callerOf(ctx).Key, hashToken(request.Token)
	queries, err := s.store.Queries()
	if err != nil {
		return nil, err
	}
	// Anybody can call, so a guess must not get as far as the lock.
	found, err := s.findToken(ctx, queries, hash)
	if err != nil {
		return nil, err
	}
	allowed := portPace
	if found.SpentBy != nil || found.Expired {
		allowed = stalePace
	}
	if err := s.keepPace(ctx, allowed, found.PortID); err != nil {
		return nil, err
	}
	var port *roster.Port
	err = s.write(ctx, func(tx *store.Tx) error {
		token, err := s.findToken(ctx, tx.Queries, hash)
		if err != nil {
			return err
		}
		if port, err = storedPort(tx.GetPort(ctx, token.PortID)); err != nil {
			return err
		}
		switch {
		case bytes.Equal(token.SpentBy, key[:]) && port.Key == key:
			return s.checkNewKey(ctx, tx, port, key)
		case token.SpentBy != nil:
			return status.Error(codes.PermissionDenied, "the token has been used: ask for a new one")
		case token.Expired:
			return status.Error(codes.PermissionDenied, "the token has expired: ask for a new one")
		}
		if err := s.checkNewKey(ctx, tx, port, key); err != nil {
			return err
		}
		tx.Audit("port.enrol", port.ASN, "%s: key %s", port.Addresses[0], key)
		if err := tx.ReplaceKey(ctx, port, key, false); err != nil {
			return err
		}
		return tx.SpendToken(ctx, db.SpendTokenParams{Hash: hash, PortID: port.ID, SpentBy: key[:]})
	})
	if err != nil {
		return nil, err
	}
	return &pb.EnrolResponse{Port: describePort(s.store.Current(), port)}, nil
}

func (s *Service) checkNewKey(ctx context.Context, tx *store.Tx, port *roster.Port, key directory.Key) error {
	published, err := tx.Publication(ctx)
	if err != nil {
		return err
	}
	holder, err := storedPort(tx.GetPortByKey(ctx, key[:]))
	if err != nil {
		return err
	}
	recent, err := tx.CountRecentKeys(ctx, port.ID)
	switch {
	case err != nil:
		return err
	case published.Revoked(key):
		return status.Error(codes.FailedPrecondition, "the key is revoked: make a new one")
	case holder != nil && holder.ID != port.ID:
		return status.Errorf(codes.AlreadyExists, "the key is that of %s: each port needs its own", holder)
	case published.Chains.Has(key) || s.store.Current().IsServer(key):
		return status.Error(codes.AlreadyExists, "the key is an operator's or a route server's: each port needs its own")
	case s.ownFleet(s.store.Current()).Has(key):
		return status.Error(codes.AlreadyExists, "the key is placement's or a filter host's: each port needs its own")
	case s.splitboxInUse(s.store.Current()).Has(key):
		return status.Error(codes.AlreadyExists, "the key is a SplitBox host's: each port needs its own")
	case holder == nil && recent >= maxKeysADay:
		return status.Errorf(codes.ResourceExhausted, "a port can change its key %d times a day", maxKeysADay)
	}
	return nil
}

func (s *Service) GetEnrolment(ctx context.Context, _ *pb.GetEnrolmentRequest) (*pb.GetEnrolmentResponse, error) {
	view := s.store.Current()
	who, err := s.permit(callerOf(ctx), view)
	if err != nil {
		return nil, err
	}
	return &pb.GetEnrolmentResponse{Port: explainPort(view, view.PortByKey(who.Key))}, nil
}

func (s *Service) RotateKey(ctx context.Context, request *pb.RotateKeyRequest) (*pb.RotateKeyResponse, error) {
	old := callerOf(ctx).Key
	key, err := directory.ParseKey(request.NewKey)
	if err != nil || key == old || !directory.TakesOver(key, old, request.Proof) {
		return nil, invalid("the proof is not a new key's signature on this rotation")
	}
	if err := s.paceRotation(ctx, old); err != nil {
		return nil, err
	}
	var response pb.RotateKeyResponse
	err = s.write(ctx, func(tx *store.Tx) error {
		view, err := tx.View(ctx)
		if err != nil {
			return err
		}
		// Again under the lock: a rotation must not outrun the revocation of the key that makes it.
		if _, err := s.permit(callerOf(ctx), view); err != nil {
			return err
		}
		if done := view.PortByKey(key); done != nil && done.ID == view.Former[old].PortID {
			response.Port = describePort(view, done)
			return nil
		}
		current := view.PortByKey(old)
		if current == nil {
			return status.Error(codes.PermissionDenied, "the old key was already replaced by another")
		}
		if _, used := view.Former[key]; used {
			return status.Error(codes.FailedPrecondition, "the new key was in use before: make a new one")
		}
		port := *current
		if err := s.checkNewKey(ctx, tx, &port, key); err != nil {
			return err
		}
		tx.Audit("key.rotate", port.ASN, "%s: key %s -> %s", port.Addresses[0], old, key)
		err = tx.ReplaceKey(ctx, &port, key, port.Placed)
		response.Port = describePort(view, &port)
		return err
	})
	return &response, err
}

// paceRotation counts the rotations that fail too, since each takes the lock.
func (s *Service) paceRotation(ctx context.Context, old directory.Key) error {
	view := s.store.Current()
	if port := view.PortByKey(old); port != nil {
		return s.keepPace(ctx, portPace, port.ID)
	}
	return s.keepPace(ctx, stalePace, view.Former[old].PortID)
}
