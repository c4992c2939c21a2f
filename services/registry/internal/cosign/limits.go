package cosign

import (
	"fmt"

	pb "ixward/proto/go/registry/v1"
	"ixward/services/registry/internal/directory"
)

func (a *Agreement) agreeOnLimits() {
	a.next.Limits = map[uint32]directory.Limits{}
	for asn := range a.next.ASNs() {
		exchange, partner := a.claims[directory.Exchange].Limits[asn], a.claims[directory.Partner].Limits[asn]
		if lower := exchange.Lower(partner); lower != (directory.Limits{}) {
			a.next.Limits[asn] = lower
		}
		if exchange != partner {
			a.report(pb.DisputeKind_DISPUTE_KIND_LIMITS, directory.Port{ASN: asn}, false, "the prefix limits are %s at the exchange, and %s at the partner", exchange, partner)
		}
	}
}

func (r Reviewer) reviewLimits(draft *directory.Directory) error {
	for asn := range draft.ASNs() {
		if limits := draft.Limits[asn]; limits.Lower(r.Own.Limits[asn]) != limits {
			return fmt.Errorf("AS%d: the partner has a lower prefix limit", asn)
		}
	}
	return nil
}
