// Package members reads the directory, to know whose key and whose prefix is whose. It believes the exchange's own
// registry and checks no signatures: members do not trust placement, and each enclave checks them for itself.
package members

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	pb "ixward/proto/go/directory/v1"
	"ixward/services/internal/keys"
)

const format = 1

// List is one version of the directory. It never changes, and its zero value stands for none.
type List struct {
	Version uint64
	Expires time.Time
	// Each member's position by its key, less the revoked keys.
	Positions map[keys.Key]uint32
	// By position.
	Ports    map[uint32]Port
	HostKeys map[keys.Key]bool

	// By endpoint in lower case.
	hosts map[string]Host
	// For each AS, the outermost of its authorised prefixes, in order.
	authorised map[uint32][]netip.Prefix
}

// Port is a member.
type Port struct {
	ASN uint32
	// Its first.
	Address netip.Addr
}

// Host is a place in which an instance may run.
type Host struct {
	Endpoint string
	Key      keys.Key
}

// Read fails only for what is not a directory at all.
func Read(signed *pb.SignedDirectory) (*List, error) {
	if signed.Format != format {
		return nil, fmt.Errorf("the directory has format %d, and placement reads %d", signed.Format, format)
	}
	var directory pb.Directory
	if err := proto.Unmarshal(signed.Directory, &directory); err != nil {
		return nil, err
	}
	list := &List{
		Version: directory.Version, Expires: time.Unix(int64(directory.Expires), 0),
		Positions: map[keys.Key]uint32{}, Ports: map[uint32]Port{}, HostKeys: map[keys.Key]bool{},
		hosts: map[string]Host{}, authorised: map[uint32][]netip.Prefix{},
	}
	for _, member := range directory.Members {
		if key, err := keys.Parse(member.Key); err == nil && len(member.Addresses) > 0 {
			address, _ := netip.AddrFromSlice(member.Addresses[0])
			list.Positions[key], list.Ports[member.Position] = member.Position, Port{member.Asn, address}
		}
	}
	for _, host := range directory.FilterFleet.GetHosts() {
		if key, err := keys.Parse(host.Server.GetKey()); err == nil {
			list.HostKeys[key], list.hosts[strings.ToLower(host.Server.Endpoint)] = true, Host{host.Server.Endpoint, key}
		}
	}
	for _, authorisation := range directory.Authorisations {
		list.authorised[authorisation.Asn] = outermost(authorisation.Prefixes)
	}
	for _, each := range signed.Statements {
		var statement pb.Statement
		if err := proto.Unmarshal(each.Statement, &statement); err != nil {
			return nil, err
		}
		for _, raw := range statement.GetRevocation().GetKeys() {
			key, _ := keys.Parse(raw)
			delete(list.Positions, key)
		}
	}
	return list, nil
}

func outermost(ranges []*pb.PrefixRange) (outer []netip.Prefix) {
	prefixes := make([]netip.Prefix, len(ranges))
	for index, each := range ranges {
		address, _ := netip.AddrFromSlice(each.Address)
		prefixes[index] = netip.PrefixFrom(address, int(each.Length))
	}
	slices.SortFunc(prefixes, netip.Prefix.Compare)
	for _, prefix := range prefixes {
		if len(outer) == 0 || !outer[len(outer)-1].Overlaps(prefix) {
			outer = append(outer, prefix)
		}
	}
	return outer
}

// Authorises says whether a prefix lies within one that an AS may announce, which is what an enclave asks too.
func (l *List) Authorises(asn uint32, prefix netip.Prefix) bool {
	outer := l.authorised[asn]
	index, found := slices.BinarySearchFunc(outer, prefix, netip.Prefix.Compare)
	return found || index > 0 && outer[index-1].Contains(prefix.Addr())
}

// Host is the zero value unless the endpoint is listed.
func (l *List) Host(endpoint string) Host { return l.hosts[strings.ToLower(endpoint)] }
