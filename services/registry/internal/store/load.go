package store

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"

	"github.com/jackc/pgx/v5"

	pb "ixward/proto/go/registry/v1"
	"ixward/services/registry/internal/directory"
	"ixward/services/registry/internal/roster"
	"ixward/services/registry/internal/store/db"
)

// The names of the documents.
const (
	publication   = "publication"
	draft         = "draft"
	peerPorts     = "peer ports"
	peerPrefixes  = "peer prefixes"
	filterFleet   = "filter fleet"
	splitboxHosts = "splitbox hosts"
)

// errBehind ends a session, so that the next one settles the database again.
var errBehind = errors.New("the database has gone back, as after a restore")

type document[T any] struct {
	digest []byte
	value  T
}

// reload reads a document unless it is the known one. A missing one is decoded from no bytes.
func (known document[T]) reload(ctx context.Context, q *db.Queries, name string, decode func([]byte) (T, error)) (document[T], error) {
	row, err := q.GetDocument(ctx, db.GetDocumentParams{Name: name, Known: known.digest})
	if err != nil && !errors.Is(err, pgx.ErrNoRows) {
		return known, err
	}
	if err == nil && bytes.Equal(row.Digest, known.digest) {
		return known, nil
	}
	value, err := decode(row.Content)
	return document[T]{row.Digest, value}, err
}

func encoded(content []byte) Encoded {
	digest := sha256.Sum256(content)
	return Encoded{content, digest[:]}
}

func (s *Store) loadPublication(ctx context.Context, q *db.Queries) (*directory.Publication, error) {
	loaded, err := s.published.Load().reload(ctx, q, publication, func(stored []byte) (*directory.Publication, error) {
		return directory.Open(stored, s.Operator)
	})
	if err == nil {
		s.published.Store(&loaded)
	}
	return loaded.value, err
}

// refresh replaces the view if the database has changed. Unless settled, it refuses to go back.
func (s *Store) refresh(ctx context.Context, settled bool) (*View, error) {
	state, err := db.New(s.pool).GetState(ctx)
	if err != nil {
		return nil, err
	}
	if view := s.Current(); view.revision == state.Revision {
		return view, nil
	}
	release, err := acquire(ctx, s.loading)
	if err != nil {
		return nil, err
	}
	defer release()
	old := s.Current()
	view := old
	err = pgx.BeginTxFunc(ctx, s.pool, pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}, func(tx pgx.Tx) error {
		view, err = s.load(ctx, db.New(tx), old)
		return err
	})
	if err != nil || view == old {
		return view, err
	}
	if !settled && (view.Publication.IsBehind(old.Publication) || view.Publication.Endorse() != view.Publication) {
		return nil, errBehind
	}
	s.view.Store(view)
	close(old.Superseded)
	return view, nil
}

func (s *Store) load(ctx context.Context, q *db.Queries, old *View) (*View, error) {
	state, err := q.GetState(ctx)
	if err != nil || state.Revision == old.revision {
		return old, err
	}
	view := &View{revision: state.Revision, prefixRevision: state.PrefixRevision}
	if view.Publication, err = s.loadPublication(ctx, q); err != nil {
		return nil, err
	}
	if view.Roster, err = loadRoster(ctx, q); err != nil {
		return nil, err
	}
	if view.Users, err = loadUsers(ctx, q); err != nil {
		return nil, err
	}
	if err := view.loadAdmission(ctx, q); err != nil {
		return nil, err
	}
	own := &view.Claims[s.Operator.Side]
	if own.PortClaims, err = view.loadPortClaims(ctx, q, s.Operator.Side); err != nil {
		return nil, err
	}
	view.OwnPorts = encoded(own.Encode())
	before := old.Claims[s.Operator.Side]
	own.Prefixes, own.Unfit, view.OwnPrefixes = before.Prefixes, before.Unfit, old.OwnPrefixes
	if view.prefixRevision != old.prefixRevision {
		if err := view.loadPrefixes(ctx, q, &s.Prefixes, s.Operator.Side); err != nil {
			return nil, err
		}
	}
	if err := view.loadPeerClaims(ctx, q, old, &s.Prefixes, s.Operator.Side.Other()); err != nil {
		return nil, err
	}
	if view.finish(&s.memo); view.agreesLike(old) {
		view.Agreement, view.disputes = old.Agreement, old.disputes
	}
	return view, nil
}

func loadRoster(ctx context.Context, q *db.Queries) (roster.Roster, error) {
	memberRows, err := q.ListMembers(ctx)
	if err != nil {
		return roster.Roster{}, err
	}
	portRows, err := q.ListPorts(ctx)
	if err != nil {
		return roster.Roster{}, err
	}
	members, ports := make([]*roster.Member, len(memberRows)), make([]*roster.Port, len(portRows))
	for index, row := range memberRows {
		members[index] = &roster.Member{
			ASN: row.ASN, Name: row.Name, Gateway: row.Gateway,
			ImportedLimits: directory.Limits{row.ImportedLimitIpv4, row.ImportedLimitIpv6},
			StaffLimits:    directory.Limits{row.StaffLimitIpv4, row.StaffLimitIpv6},
		}
	}
	for index, row := range portRows {
		ports[index] = PortOf(row)
	}
	return roster.New(members, ports), nil
}

// PortOf reads a row. The port lacks its member's name and gateway role.
func PortOf(row db.Port) *roster.Port {
	port := &roster.Port{ID: row.ID, Placed: row.Placed, Moved: row.Moved, Port: directory.Port{ASN: row.ASN, Addresses: row.Addresses, MACs: row.Macs, Endpoints: row.SurelinkEndpoints}}
	copy(port.Key[:], row.Key)
	return port
}

func loadUsers(ctx context.Context, q *db.Queries) (map[string]User, error) {
	rows, err := q.ListUsers(ctx)
	users := make(map[string]User, len(rows))
	for _, row := range rows {
		users[row.Name] = User{pb.Role(row.Role), Numbers[uint32](row.ASNs)}
	}
	return users, err
}

// Numbers converts AS numbers to and from the database's signed integers. It never gives nil, which would be NULL.
func Numbers[To, From uint32 | int32 | int64](numbers []From) []To {
	converted := make([]To, len(numbers))
	for index, number := range numbers {
		converted[index] = To(number)
	}
	return converted
}
