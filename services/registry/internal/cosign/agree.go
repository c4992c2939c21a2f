package cosign

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"time"

	pb "ixward/proto/go/registry/v1"
	"ixward/services/registry/internal/directory"
)

const (
	// Lifetime is how long a directory counts, and so nearly how long an outage it rides out.
	Lifetime = 14 * 24 * time.Hour
	// Renewal is the age at which an unchanged directory is signed again.
	Renewal = 24 * time.Hour
	// MaxSkew is how far the two operators' clocks may differ.
	MaxSkew = time.Hour
)

// Agreement is what the next directory would list, and what keeps it from listing more.
type Agreement struct {
	// By AS number and address.
	Disputes []*pb.Dispute
	Clashes  HostClashes

	published *directory.Publication
	claims    [2]Claims
	next      directory.Directory
	// For each of its members, with those that clash.
	endpoints []directory.Endpoints
}

// candidate is a port that both operators have enrolled alike.
type candidate struct {
	directory.Port
	names  [2]string
	placed [2]bool
	// The member whose position it keeps.
	continues *directory.Member
}

// Agree compares the claims. A record on which they differ stays as it was published.
func Agree(published *directory.Publication, claims [2]Claims, memo *Memo) *Agreement {
	a := &Agreement{published: published, claims: claims, next: *published.Directory}
	a.Disputes = slices.Concat(claims[directory.Exchange].Faults, claims[directory.Partner].Faults)
	a.agreeOnServers()
	a.place(a.withoutConflicts(a.candidates()))
	a.agreeOnClassicPorts()
	a.agreeOnPrefixes(memo)
	a.agreeOnLimits()
	a.agreeOnHosts()
	a.agreeOnEndpoints()
	slices.SortStableFunc(a.Disputes, func(x, y *pb.Dispute) int { return cmp.Compare(DisputeOrder(x), DisputeOrder(y)) })
	return a
}

// DisputeOrder is text that sorts disputes and tells them apart.
func DisputeOrder(d *pb.Dispute) string {
	return fmt.Sprintf("%010d %s %d %.100s", d.Asn, d.Address, d.Kind, d.Detail)
}

// Draft gives the next directory. It gives nil if the published one will do, or no pair has both its servers yet.
func (a *Agreement) Draft(settings directory.Settings, now time.Time) *directory.Directory {
	next := a.next
	next.Version, next.Expires, next.Settings = next.Version+1, now.Add(Lifetime).Unix(), settings
	// The settings may bring a new blackhole next hop or peering LAN.
	a.fitHosts(&next)
	a.fitEndpoints(&next)
	if next.Servers == (directory.Pairs{}) || !worthSigning(a.published.Directory, &next) {
		return nil
	}
	return &next
}

func samePort(a, b directory.Port) bool { return a.Name == b.Name && a.Matches(b) }

func worthSigning(previous, next *directory.Directory) bool {
	sameMember := func(a, b directory.Member) bool {
		return a.Position == b.Position && samePort(a.Port, b.Port) && slices.Equal(a.Endpoints, b.Endpoints)
	}
	return next.Expires-previous.Expires >= int64(Renewal.Seconds()) ||
		next.Text() != previous.Text() ||
		next.Servers != previous.Servers ||
		!next.Fleet.Equal(previous.Fleet) ||
		!next.Splitbox.Equal(previous.Splitbox) ||
		!slices.EqualFunc(next.Members, previous.Members, sameMember) ||
		!slices.EqualFunc(next.Classic, previous.Classic, samePort) ||
		!maps.Equal(next.Limits, previous.Limits) ||
		!directory.SameAuthorisations(next.Authorisations, previous.Authorisations)
}

func (a *Agreement) report(kind pb.DisputeKind, port directory.Port, held bool, format string, arguments ...any) {
	made := dispute(kind, port, format, arguments...)
	made.Held = held
	a.Disputes = append(a.Disputes, made)
}

// gone says that one operator has ended a key's place in the directory.
func (a *Agreement) gone(key directory.Key) bool {
	return a.published.Revoked(key) || a.claims[directory.Exchange].Removed[key] || a.claims[directory.Partner].Removed[key]
}

// candidates gives the ports that both operators claim alike, and reports the others.
func (a *Agreement) candidates() []*candidate {
	claims := [2]index{newIndex(a.claims[directory.Exchange].Ports), newIndex(a.claims[directory.Partner].Ports)}
	staying := make([]Claim, 0, len(a.published.Directory.Members))
	for _, member := range a.published.Directory.Members {
		if a.gone(member.Key) {
			continue
		}
		staying = append(staying, Claim{Port: member.Port})
		if claims[directory.Exchange].like(member.Port) == nil && claims[directory.Partner].like(member.Port) == nil {
			a.report(pb.DisputeKind_DISPUTE_KIND_UNCONFIRMED, member.Port, true, "neither operator has the port enrolled")
		}
	}
	var found []*candidate
	listed, compared := newIndex(staying), make(map[directory.Key]bool, len(staying))
	for _, side := range directory.Sides {
		for _, claim := range a.claims[side].Ports {
			if compared[claim.Key] {
				continue
			}
			other, held := claims[side.Other()].like(claim.Port), listed.like(claim.Port) != nil
			switch {
			case a.published.Revoked(claim.Key):
			case a.gone(claim.Key):
				a.report(pb.DisputeKind_DISPUTE_KIND_UNCONFIRMED, claim.Port, false, "the %s removed the port", side.Other())
			case other == nil || a.published.Revoked(other.Key):
				a.report(pb.DisputeKind_DISPUTE_KIND_UNCONFIRMED, claim.Port, held, "the key is enrolled with the %s only", side)
			case !claim.Matches(other.Port):
				a.report(pb.DisputeKind_DISPUTE_KIND_PORT, claim.Port, held, "the operators have different %s: the %s has %s, and the %s has %s",
					strings.Join(claim.Differences(other.Port), " and "), side, spell(claim.Port), side.Other(), spell(other.Port))
				compared[other.Key] = compared[other.Key] || claims[side].byKey[other.Key] == nil
			default:
				each := &candidate{Port: claim.Port}
				each.names[side], each.names[side.Other()] = claim.Name, other.Name
				each.placed[side], each.placed[side.Other()] = claim.Placed, other.Placed
				found = append(found, each)
			}
			compared[claim.Key] = true
		}
	}
	return found
}

func spell(port directory.Port) string {
	text := fmt.Sprintf("AS%d %v %v key %.8s", port.ASN, port.Addresses, port.MACs, port.Key)
	if port.Gateway {
		text += " as a gateway"
	}
	return text
}

// index finds the claim that is about the same port as another.
type index struct {
	byKey     map[directory.Key]*Claim
	byAddress map[netip.Addr]*Claim
}

func newIndex(claims []Claim) index {
	made := index{make(map[directory.Key]*Claim, len(claims)), make(map[netip.Addr]*Claim, 2*len(claims))}
	for at := range claims {
		claim := &claims[at]
		made.byKey[claim.Key] = claim
		for _, address := range claim.Addresses {
			made.byAddress[address] = claim
		}
	}
	return made
}

func (i index) like(port directory.Port) *Claim {
	found := i.byKey[port.Key]
	for _, address := range port.Addresses {
		if found == nil {
			found = i.byAddress[address]
		}
	}
	return found
}
