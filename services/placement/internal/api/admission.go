package api

import (
	"errors"
	"fmt"
	"time"

	"ixward/services/placement/internal/rounds"
	"ixward/services/placement/internal/upstream"
)

var (
	errStopped      = errors.New("the exchange's staff have stopped it")
	errUnauthorised = errors.New("the directory does not authorise the prefix")
)

// policy answers the rounds from the directory, the quotas and the stops.
type policy struct{ registry *upstream.Registry }

func (p policy) Quota(member uint32) rounds.Quota {
	quota := p.registry.Admission().Quota(p.registry.List().Ports[member].ASN)
	return rounds.Quota{Slices: int(quota.GetContracts()), Rules: int(quota.GetRules()), Reserve: quota.GetReserve()}
}

func (p policy) Ban(now time.Time, slice rounds.Slice) error {
	list := p.registry.List()
	asn := list.Ports[slice.Member].ASN
	if !list.Authorises(asn, slice.Prefix) {
		return fmt.Errorf("%w for AS%d", errUnauthorised, asn)
	}
	stop := p.registry.Admission().Stop(now, asn, slice.Prefix)
	if stop == nil {
		return nil
	}
	until := "further notice"
	if stop.Until != 0 {
		until = moment(stop.Until).UTC().Format(time.RFC3339)
	}
	return fmt.Errorf("%w, with all that overlaps %s, until %s: %s", errStopped, stop.Prefix, until, stop.Reason)
}
