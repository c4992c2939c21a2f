package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	pb "ixward/proto/go/registry/v1"
	"ixward/services/registry/internal/directory"
	"ixward/services/registry/internal/store/db"
)

const (
	// History is how many contracts, and how many violations, are kept for each AS. So a member can only push out its own.
	History = 10_000

	contractIDBytes = 16
	maxProblemBytes = 2000
	maxInstances    = 32
)

// recordings is a batch of records as parameters.
type recordings struct {
	added      []db.AddContractsParams
	revised    []db.ReviseContractsParams
	violations []db.AddViolationsParams
}

// RecordContracts stores the well-formed records, whole or not at all, and says why it skipped each other one. They are
// placement's reports and nobody's decision, so they are not audited.
func (s *Store) RecordContracts(ctx context.Context, records []*pb.ContractRecord) (skipped []string, err error) {
	if s.Health().Err != nil {
		return nil, ErrUnavailable
	}
	var batch recordings
	asns := map[uint32]bool{}
	for _, record := range records {
		if err := batch.add(record); err != nil {
			skipped = append(skipped, fmt.Sprintf("%.50q of AS%d: %v", record.Prefix, record.Asn, err))
		} else {
			asns[record.Asn] = true
		}
	}
	return skipped, pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
		q := db.New(tx)
		err := cmp.Or(finishBatch(q.AddContracts(ctx, batch.added)), finishBatch(q.ReviseContracts(ctx, batch.revised)), finishBatch(q.AddViolations(ctx, batch.violations)))
		for asn := range asns {
			err = cmp.Or(err, q.TrimContracts(ctx, db.TrimContractsParams{ASN: asn, Keep: History}), q.TrimViolations(ctx, db.TrimViolationsParams{ASN: asn, Keep: History}))
		}
		return err
	})
}

func (b *recordings) add(r *pb.ContractRecord) error {
	prefix, _ := netip.ParsePrefix(r.Prefix)
	address, _ := netip.ParseAddr(r.Address)
	switch {
	case r.Asn == 0 || len(r.Id) != contractIDBytes || r.Revision == 0:
		return fmt.Errorf("it needs an AS number, an ID of %d bytes and a revision", contractIDBytes)
	case !prefix.IsValid() || prefix != prefix.Masked() || !address.IsValid() || address.Zone() != "":
		return errors.New("its prefix or its port's address is malformed")
	case !validRate(r.Reserve):
		return errors.New("its reserve is out of range")
	case len(r.Problem) > maxProblemBytes || !directory.Printable(r.Problem):
		return fmt.Errorf("its problem must have at most %d bytes and no control characters", maxProblemBytes)
	case len(r.Instances) > maxInstances || slices.ContainsFunc(r.Instances, func(e string) bool { return directory.Server{Endpoint: e}.Validate() != nil }):
		return fmt.Errorf("its instances must be at most %d endpoints", maxInstances)
	case slices.ContainsFunc(r.Violations, malformed):
		return fmt.Errorf("a violation's instances must be at most %d keys", maxInstances)
	}
	position := int64(r.Position)
	b.added = append(b.added, db.AddContractsParams{ASN: r.Asn, Position: position, ID: r.Id, Prefix: prefix, Address: address, Started: moment(r.Started)})
	b.revised = append(b.revised, db.ReviseContractsParams{
		ASN: r.Asn, Position: position, ID: r.Id, Prefix: prefix, Revision: count(r.Revision), Address: address,
		Rules: int64(r.Rules), Reserve: r.Reserve, Standby: r.Standby, Expires: moment(r.Expires), Ended: optionalMoment(r.Ended), Ending: int32(r.Ending),
		Instances: append([]string{}, r.Instances...), Problem: r.Problem, Verified: count(r.Verified), Violated: count(r.Violated), Unverified: count(r.Unverified),
		Simulated: r.Simulated,
	})
	for _, v := range r.Violations {
		b.violations = append(b.violations, db.AddViolationsParams{
			ASN: r.Asn, Position: position, ID: r.Id, Prefix: prefix,
			Number: count(v.Number), Time: moment(v.Time), Instances: append([][]byte{}, v.Instances...), Lost: count(v.Lost), Injected: count(v.Injected),
		})
	}
	return nil
}

func malformed(violation *pb.ContractViolation) bool {
	return len(violation.Instances) > maxInstances || slices.ContainsFunc(violation.Instances, func(key []byte) bool { return len(key) != len(directory.Key{}) })
}

// count and moment bring a member's figures into the database's range.
func count(number uint64) int64 { return int64(min(number, math.MaxInt64)) }

func moment(seconds uint64) time.Time { return time.Unix(int64(min(seconds, directory.LastSecond)), 0) }

func optionalMoment(seconds uint64) pgtype.Timestamptz {
	return pgtype.Timestamptz{Time: moment(seconds), Valid: seconds != 0}
}

func optionalSeconds(at pgtype.Timestamptz) uint64 {
	if !at.Valid {
		return 0
	}
	return uint64(at.Time.Unix())
}

// ContractOf reads a row. One that is past its expiry has ended, whether or not placement has said so.
func (v *View) ContractOf(row db.Contract, now time.Time) *pb.Contract {
	record := &pb.ContractRecord{
		Position: uint32(row.Position), Id: row.ID, Prefix: row.Prefix.String(), Revision: uint64(row.Revision), Asn: row.ASN, Address: row.Address.String(),
		Rules: uint32(row.Rules), Reserve: row.Reserve, Standby: row.Standby, Instances: row.Instances, Problem: row.Problem,
		Started: uint64(row.Started.Unix()), Expires: uint64(row.Expires.Unix()), Ended: optionalSeconds(row.Ended), Ending: pb.Ending(row.Ending),
		Verified: uint64(row.Verified), Violated: uint64(row.Violated), Unverified: uint64(row.Unverified), Simulated: row.Simulated,
	}
	if record.Ended == 0 && !row.Expires.After(now) {
		record.Ended, record.Ending = record.Expires, pb.Ending_ENDING_EXPIRED
	}
	contract := &pb.Contract{Number: uint64(row.Number), Record: record}
	if stop := v.Admission.Stop(now, row.ASN, row.Prefix); record.Ended == 0 || stop.GetContract() == contract.Number {
		contract.Stop = stop
	}
	contract.State = stateOf(record, contract.Stop != nil)
	return contract
}

func stateOf(record *pb.ContractRecord, stopped bool) string {
	placed := len(record.Instances) > 0
	switch {
	case record.Ended != 0 && !stopped:
		return strings.ReplaceAll(strings.ToLower(strings.TrimPrefix(record.Ending.String(), "ENDING_")), "_", "-")
	// Placement has not yet said that it has ordered the steering off.
	case stopped && record.Ended == 0 && placed:
		return "stopping"
	case stopped:
		return "stopped"
	case !placed && record.Problem == "":
		return "starting"
	case !placed:
		return "refused"
	case record.Standby:
		return "standby"
	}
	return "active"
}

// ViolationOf reads a row.
func ViolationOf(row db.Violation) *pb.ContractViolation {
	return &pb.ContractViolation{
		Number: uint64(row.Number), Time: uint64(row.Time.Unix()), Instances: row.Instances, Lost: uint64(row.Lost), Injected: uint64(row.Injected),
	}
}
