package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"google.golang.org/protobuf/proto"

	pb "ixward/proto/go/registry/v1"
	"ixward/services/registry/internal/cosign"
	"ixward/services/registry/internal/directory"
	"ixward/services/registry/internal/roster"
	"ixward/services/registry/internal/store/db"
)

const (
	// PathHistory is how many records of path health are kept for each port. So a member can only push out its own.
	PathHistory = 50_000
	// PathRetention is how long one is kept after its interval.
	PathRetention = 30 * 24 * time.Hour
	// MaxPathBytes bounds a path's name.
	MaxPathBytes = 64

	maxAlarms      = 8
	maxInterval    = 24 * time.Hour
	expiryInterval = time.Hour
)

var word = regexp.MustCompile(`^[a-z0-9-]{1,32}$`)

// RecordPathHealth stores a port's well-formed records, whole or not at all, and says why it skipped each other one.
// They are a member's measurements and nobody's decision, so they are not audited.
func (s *Store) RecordPathHealth(ctx context.Context, port *roster.Port, records []*pb.PathHealth) (skipped []string, err error) {
	if s.Health().Err != nil {
		return nil, ErrUnavailable
	}
	var rows []db.AddPathHealthParams
	for _, record := range records {
		if err := checkPathHealth(record, time.Now()); err != nil {
			skipped = append(skipped, fmt.Sprintf("the path %.64q to AS%d: %v", record.Path, record.PeerAsn, err))
			continue
		}
		// Unknown fields have no limit but the request's.
		var known pb.PathHealth
		if err := (proto.UnmarshalOptions{DiscardUnknown: true}).Unmarshal(directory.Marshal(record), &known); err != nil {
			return nil, err
		}
		rows = append(rows, db.AddPathHealthParams{
			PortID: port.ID, ASN: port.ASN, PeerASN: record.PeerAsn, Path: record.Path,
			Started: moment(record.Start), Ended: moment(record.End), Alarmed: len(record.Alarms) > 0, Health: directory.Marshal(&known),
		})
	}
	return skipped, pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
		q := db.New(tx)
		return cmp.Or(finishBatch(q.AddPathHealth(ctx, rows)), q.TrimPathHealth(ctx, db.TrimPathHealthParams{PortID: port.ID, Keep: PathHistory}))
	})
}

func checkPathHealth(r *pb.PathHealth, now time.Time) error {
	start, end := moment(r.Start), moment(r.End)
	switch {
	case r.PeerAsn == 0 || r.Path == "" || !IsPathName(r.Path):
		return fmt.Errorf("it needs a peer, and a name of 1 to %d bytes with no control characters", MaxPathBytes)
	case end.Before(start) || end.Sub(start) > maxInterval:
		return errors.New("its interval must end within a day after its start")
	case end.After(now.Add(cosign.MaxSkew)):
		return errors.New("its interval ends in the future: check the clock")
	case end.Before(now.Add(-PathRetention)):
		return errors.New("it is older than the 30 days for which history is kept")
	case !word.MatchString(r.State) || slices.ContainsFunc(r.Alarms, func(a *pb.PathAlarm) bool { return !word.MatchString(a.Cause) }):
		return errors.New("its state and each alarm's cause must be 1 to 32 of a-z, 0-9 and -")
	case len(r.Alarms) > maxAlarms:
		return fmt.Errorf("it has more than %d alarms", maxAlarms)
	case !validLoss(r.Forward) || !validLoss(r.Reverse):
		return errors.New("it has lost more packets than there were, or its bounds on loss are not in order from 0 to 1")
	}
	return nil
}

// IsPathName says whether a text that is not empty could name a path.
func IsPathName(text string) bool { return len(text) <= MaxPathBytes && directory.Printable(text) }

// validLoss is false for a bound that is not a number, as every comparison is.
func validLoss(loss *pb.PathLoss) bool {
	return loss == nil || loss.Lost <= loss.Packets && 0 <= loss.Lower && loss.Lower <= loss.Upper && loss.Upper <= 1
}

// RetainedSince is the earliest end that a list may show, for a caller that asks for none before since.
func RetainedSince(since uint64, now time.Time) time.Time {
	return moment(max(since, uint64(now.Add(-PathRetention).Unix())))
}

// SharedPathHealthOf reads a row.
func SharedPathHealthOf(row db.ListPathHealthRow) (*pb.SharedPathHealth, error) {
	shared := &pb.SharedPathHealth{Asn: row.ASN, Address: row.Addresses[0].String(), Health: &pb.PathHealth{}}
	return shared, proto.Unmarshal(row.Health, shared.Health)
}

// expirePathHealth deletes old records until ctx ends, those of ports that have stopped sharing too.
func (s *Store) expirePathHealth(ctx context.Context) {
	for ; ctx.Err() == nil; Pause(ctx, expiryInterval) {
		if err := db.New(s.pool).ExpirePathHealth(ctx, RetainedSince(0, time.Now())); err != nil && ctx.Err() == nil {
			s.log.Warn("cannot delete old surelink history", "error", err)
		}
	}
}
