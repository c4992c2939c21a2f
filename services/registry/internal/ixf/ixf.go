// Package ixf reads the IX-F member export that IXP Manager publishes and PeeringDB imports.
package ixf

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"ixward/services/registry/internal/document"
)

// MaxMembers is several times the largest exchange.
const MaxMembers = 20_000

// An export has about 50 values for each member.
var exportLimits = document.Limits{MiB: 64, Values: 1_000_000}

// Export is the members of one peering LAN.
type Export struct {
	// By AS number, each with at least one port.
	Members []Member
	// What was left out on purpose, and why.
	Skipped []string
}

// Member is an AS and its ports, by address.
type Member struct {
	ASN   uint32
	Name  string
	Ports []Port
}

// MaxPrefixes is the highest limit among its ports, for IPv4 and IPv6.
func (m Member) MaxPrefixes() (limits [2]uint32) {
	for _, port := range m.Ports {
		for family, limit := range port.MaxPrefixes {
			limits[family] = max(limits[family], limit)
		}
	}
	return limits
}

// Parse reads versions 0.6, 0.7 and 1.0. If any record is bad, it returns no members and names the bad ones.
func Parse(data []byte, selection Selection) (Export, error) {
	parsed, members, err := decode(data)
	if err != nil {
		return Export{}, err
	}
	lan, err := selection.resolve(parsed.IXPs, members)
	if err != nil {
		return Export{}, err
	}
	gathered := gatherer{lan: lan, members: map[uint32]Member{}, holders: map[netip.Addr]uint32{}}
	if err := forEach(members, gathered.add); err != nil {
		return Export{}, err
	}
	export := Export{Skipped: gathered.skipped}
	for _, asn := range slices.Sorted(maps.Keys(gathered.members)) {
		each := gathered.members[asn]
		slices.SortFunc(each.Ports, func(a, b Port) int { return a.Addresses[0].Compare(b.Addresses[0]) })
		export.Members = append(export.Members, each)
	}
	return export, nil
}

func decode(data []byte) (file, []member, error) {
	if err := exportLimits.Check(data); err != nil {
		return file{}, nil, err
	}
	var parsed file
	text, err := exportLimits.Text(data)
	if err == nil {
		err = document.CheckEntries(text)
	}
	if err == nil {
		err = json.Unmarshal(text, &parsed)
	}
	version, _ := parsed.Version.Float64()
	switch {
	case err != nil:
		return file{}, nil, fmt.Errorf("not an IX-F member export: %w", document.Explain(text, err))
	case parsed.Members == nil:
		return file{}, nil, errors.New("not an IX-F member export: it has no member_list")
	case !slices.Contains([]float64{0.6, 0.7, 1.0}, version):
		return file{}, nil, fmt.Errorf("the export has version %.20q, and only 0.6, 0.7 and 1.0 are read", parsed.Version)
	case len(parsed.Members) > MaxMembers:
		return file{}, nil, fmt.Errorf("the export has %d members, and the limit is %d", len(parsed.Members), MaxMembers)
	}
	members := make([]member, 0, len(parsed.Members))
	err = forEach(parsed.Members, func(raw json.RawMessage) error {
		var each member
		err := document.Explain(raw, json.Unmarshal(raw, &each))
		members = append(members, each)
		if err != nil && each.ASN != 0 {
			return fmt.Errorf("AS%d: %w", each.ASN, err)
		}
		return err
	})
	return parsed, members, err
}

// forEach goes on past a bad record, so that one attempt shows all that needs mending.
func forEach[T any](records []T, use func(T) error) error {
	var problems []error
	for index, record := range records {
		if err := use(record); err != nil {
			problems = append(problems, fmt.Errorf("member_list[%d]: %w", index, err))
		}
	}
	return document.Join(problems)
}

type gatherer struct {
	lan     lan
	members map[uint32]Member
	holders map[netip.Addr]uint32
	skipped []string
}

// add merges a record into its AS, which an export may list more than once.
func (g *gatherer) add(record member) error {
	asn := uint32(record.ASN)
	for _, connection := range record.Connections {
		found, err := ports(g.usable(record, connection))
		if err != nil {
			return fmt.Errorf("AS%d: %w", asn, err)
		}
		for _, port := range found {
			if asn == 0 {
				return fmt.Errorf("the member at %s has no asnum", port.Addresses[0])
			}
			if err := g.addPort(asn, strings.Join(strings.Fields(record.Name), " "), port); err != nil {
				return fmt.Errorf("AS%d: %w", asn, err)
			}
		}
	}
	return nil
}

func (g *gatherer) addPort(asn uint32, name string, port Port) error {
	known := g.members[asn]
	for _, address := range port.Addresses {
		if holder, taken := g.holders[address]; taken {
			return fmt.Errorf("%s is already an address of AS%d", address, holder)
		}
		g.holders[address] = asn
	}
	g.members[asn] = Member{ASN: asn, Name: cmp.Or(known.Name, name), Ports: append(known.Ports, port)}
	return nil
}

// usable gives a connection's entries on the chosen LAN that stand for a member's router.
func (g *gatherer) usable(record member, connection connection) []attachment {
	var kept []attachment
	for _, each := range connection.VLANs {
		address := cmp.Or(each.IPv4.Address, each.IPv6.Address)
		if (lan{connection.IXP, each.VLAN}) != g.lan || address == "" {
			continue
		}
		skip := func(reason string) {
			g.skipped = append(g.skipped, fmt.Sprintf("AS%d at %.60q: %s", record.ASN, address, reason))
		}
		switch state := strings.ToLower(strings.TrimSpace(connection.State)); {
		case record.Type == "routeserver" || each.IPv4.isRouteServer() || each.IPv6.isRouteServer():
			skip("it is one of the exchange's route servers")
		// The schema leaves the state as free text. These are the words in use for a connection that is up.
		case !slices.Contains([]string{"", "active", "connected", "operational"}, state):
			skip(fmt.Sprintf("its state is %.30q", connection.State))
		default:
			kept = append(kept, each)
		}
	}
	return kept
}
