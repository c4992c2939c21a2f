package store

import (
	"context"
	"fmt"
	"net/netip"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "ixward/proto/go/registry/v1"
	"ixward/services/internal/admission"
	"ixward/services/registry/internal/store/db"
)

// maxGigabits is 100 Tb/s, the most that placement plans for.
const maxGigabits = 100_000

func validRate(bytes float64) bool { return bytes >= 0 && bytes <= maxGigabits*admission.Gigabit }

func (v *View) loadAdmission(ctx context.Context, q *db.Queries) error {
	quotas, err := q.ListQuotas(ctx)
	if err != nil {
		return err
	}
	stops, err := q.ListStops(ctx)
	if err != nil {
		return err
	}
	v.Decided = &pb.WatchAdmissionResponse{}
	for _, row := range quotas {
		v.Decided.Quotas = append(v.Decided.Quotas, &pb.Quota{Asn: row.ASN, Contracts: row.Contracts, Rules: row.Rules, Reserve: row.Reserve})
	}
	for _, row := range stops {
		v.Decided.Stops = append(v.Decided.Stops, &pb.Stop{
			Asn: row.ASN, Prefix: row.Prefix.String(), Reason: row.Reason, Until: optionalSeconds(row.Until), Contract: uint64(row.Contract),
		})
	}
	v.Admission = admission.New(v.Decided)
	if whole := v.Admission.Quota(0); v.Admission.Set(0) == nil {
		v.Decided.Quotas = append([]*pb.Quota{whole}, v.Decided.Quotas...)
	} else {
		v.Decided.Quotas[0] = whole
	}
	return nil
}

// SetQuota stores and audits a quota.
func (tx *Tx) SetQuota(ctx context.Context, quota *pb.Quota) error {
	if !validRate(quota.GetReserve()) {
		return status.Errorf(codes.InvalidArgument, "a reserve must be from 0 to %d Gb/s", maxGigabits)
	}
	var gigabits *float64
	if quota.Reserve != nil {
		gigabits = new(*quota.Reserve / admission.Gigabit)
	}
	tx.Audit("quota.set", quota.Asn, "contracts %s, rules %s, Gb/s reserved %s", spellLimit(quota.Contracts), spellLimit(quota.Rules), spellLimit(gigabits))
	return tx.PutQuota(ctx, db.PutQuotaParams{ASN: quota.Asn, Contracts: quota.Contracts, Rules: quota.Rules, Reserve: quota.Reserve})
}

func spellLimit[T any](limit *T) string {
	if limit == nil {
		return "default"
	}
	return fmt.Sprint(*limit)
}

// Stop stores and audits a stop on a prefix.
func (tx *Tx) Stop(ctx context.Context, prefix netip.Prefix, stop *pb.Stop) error {
	until := "it is lifted"
	if stop.Until != 0 {
		until = moment(stop.Until).UTC().Format(time.RFC3339)
	}
	tx.Audit("contract.stop", stop.Asn, "contract %d: %s until %s, for the reason %q", stop.Contract, prefix, until, stop.Reason)
	return tx.PutStop(ctx, db.PutStopParams{ASN: stop.Asn, Prefix: prefix, Contract: int64(stop.Contract), Reason: stop.Reason, Until: optionalMoment(stop.Until)})
}
