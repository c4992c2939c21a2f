package cosign

import (
	"fmt"

	pb "ixward/proto/go/registry/v1"
	"ixward/services/registry/internal/directory"
)

func (a *Agreement) agreeOnLimits() {
	a.next.Limits = map[uint32]directory.ListedLimits{}
	for asn := range a.next.ASNs() {
		exchange, partner := a.claims[directory.Exchange].Limits[asn], a.claims[directory.Partner].Limits[asn]
		if lower := exchange.Lower(partner); lower != (directory.Limits{}) {
			listed := directory.ListedLimits{Limits: lower}
			for family := range lower {
				listed.OneSided[family] = (exchange[family] == 0) != (partner[family] == 0)
			}
			a.next.Limits[asn] = listed
		}
		if exchange != partner {
			a.report(pb.DisputeKind_DISPUTE_KIND_LIMITS, directory.Port{ASN: asn}, false, "the prefix limits are %s at the exchange, and %s at the partner", exchange, partner)
		}
	}
}

func (r Reviewer) reviewLimits(draft *directory.Directory) error {
	for asn := range draft.ASNs() {
		listed, own := draft.Limits[asn], r.Own.Limits[asn]
		if listed.Lower(own) != listed.Limits {
			return fmt.Errorf("AS%d: the partner has a lower prefix limit", asn)
		}
		for family, limit := range listed.Limits {
			if limit != 0 && own[family] == 0 && !listed.OneSided[family] {
				return fmt.Errorf("AS%d: the partner has no prefix limit, so the exchange's may not raise the default", asn)
			}
		}
	}
	return nil
}
