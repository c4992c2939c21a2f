package directory

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	pb "ixward/proto/go/directory/v1"
)

// MaxFilterHosts is the limit that verifiers apply.
const MaxFilterHosts = 1024

// Fleet is where the exchange's DDoS filters run. The zero value stands for none.
type Fleet struct {
	Placement Server
	// By endpoint.
	Hosts []FilterHost
}

// FilterHost is a place in which a filter instance may run.
type FilterHost struct {
	Server
	// At most one of each family, IPv4 first.
	Addresses []netip.Addr
}

// IsZero says that there is no fleet.
func (f Fleet) IsZero() bool { return f.Placement == Server{} }

// Equal compares all of both.
func (f Fleet) Equal(other Fleet) bool {
	return f.Placement == other.Placement && slices.EqualFunc(f.Hosts, other.Hosts, FilterHost.Equal)
}

// Equal compares all of both.
func (h FilterHost) Equal(other FilterHost) bool {
	return h.Server == other.Server && slices.Equal(h.Addresses, other.Addresses)
}

// Has says whether placement or a host has the key.
func (f Fleet) Has(key Key) bool {
	return !key.IsZero() && (f.Placement.Key == key || slices.ContainsFunc(f.Hosts, func(h FilterHost) bool { return h.Key == key }))
}

// Proto is nil for no fleet.
func (f Fleet) Proto() *pb.FilterFleet {
	if f.IsZero() {
		return nil
	}
	return &pb.FilterFleet{Placement: f.Placement.Proto(), Hosts: convert(f.Hosts, func(host FilterHost) *pb.FilterHost {
		return &pb.FilterHost{Server: host.Proto(), Addresses: convert(host.Addresses, netip.Addr.AsSlice)}
	})}
}

// DecodeFleet gives a fleet that is valid by itself and in order, or an error.
func DecodeFleet(message *pb.FilterFleet) (fleet Fleet, err error) {
	if message == nil {
		return Fleet{}, nil
	}
	if fleet.Placement, err = DecodeServer(message.Placement); err != nil {
		return Fleet{}, fmt.Errorf("placement: %w", err)
	}
	if len(message.Hosts) > MaxFilterHosts {
		return Fleet{}, fmt.Errorf("%d filter hosts are listed, and the limit is %d", len(message.Hosts), MaxFilterHosts)
	}
	for _, each := range message.Hosts {
		host, err := decodeFilterHost(each)
		if err != nil {
			return Fleet{}, fmt.Errorf("the filter host %.80q: %w", each.GetServer().GetEndpoint(), err)
		}
		fleet.Hosts = append(fleet.Hosts, host)
	}
	slices.SortFunc(fleet.Hosts, func(a, b FilterHost) int { return cmp.Compare(a.Endpoint, b.Endpoint) })
	if _, clashes := NewHolders().Fit(fleet); len(clashes) > 0 {
		return Fleet{}, clashes[0]
	}
	return fleet, nil
}

func decodeFilterHost(message *pb.FilterHost) (host FilterHost, err error) {
	if host.Server, err = DecodeServer(message.Server); err != nil {
		return host, err
	}
	for _, raw := range message.Addresses {
		address, ok := netip.AddrFromSlice(raw)
		if !ok || address.Is4In6() || address.IsUnspecified() || address.IsMulticast() {
			return host, fmt.Errorf("%s cannot be a next hop", address)
		}
		host.Addresses = append(host.Addresses, address)
	}
	slices.SortFunc(host.Addresses, netip.Addr.Compare)
	if count := len(host.Addresses); count == 0 || count > 2 || count == 2 && host.Addresses[0].Is4() == host.Addresses[1].Is4() {
		return host, fmt.Errorf("it has %d addresses, and must have one, or one for IPv4 and one for IPv6", count)
	}
	return host, nil
}

// Holders names who has each key, endpoint and address, so that a fleet takes none of them.
type Holders struct {
	keys      map[Key]fmt.Stringer
	endpoints map[string]fmt.Stringer
	addresses map[netip.Addr]fmt.Stringer
}

type holder string

func (h holder) String() string { return string(h) }

// NewHolders starts with nobody.
func NewHolders() Holders {
	return Holders{map[Key]fmt.Stringer{}, map[string]fmt.Stringer{}, map[netip.Addr]fmt.Stringer{}}
}

// Holders is all that the directory lists, but for its fleet.
func (d *Directory) Holders() Holders {
	h := NewHolders()
	for _, member := range d.Members {
		h.AddPort(member.Port)
	}
	for _, port := range d.Classic {
		h.AddPort(port)
	}
	h.AddServers(d.Servers)
	h.AddSettings(d.Settings)
	return h
}

// AddPort takes a port's key and addresses.
func (h Holders) AddPort(port Port) {
	h.keys[port.Key] = &port
	for _, address := range port.Addresses {
		h.addresses[address] = &port
	}
}

// AddServers takes the route servers' keys and endpoints.
func (h Holders) AddServers(pairs Pairs) {
	for _, side := range Sides {
		for pair, server := range pairs[side].All() {
			name := holder(fmt.Sprintf("the %s's route server of pair %d", side, pair))
			h.keys[server.Key], h.endpoints[strings.ToLower(server.Endpoint)] = name, name
		}
	}
}

// AddSettings takes the blackhole next hops.
func (h Holders) AddSettings(settings Settings) {
	for _, hop := range settings.BlackholeNextHops {
		h.addresses[hop] = holder("the blackhole next hop")
	}
}

// AddRoots takes the operators' root keys.
func (h Holders) AddRoots(chains Chains) {
	for _, key := range slices.Concat(chains[:]...) {
		h.keys[key] = holder("an operator")
	}
}

// Fit gives a fleet without the hosts that clash, or none if placement does, and each clash. It adds the rest to h.
func (h Holders) Fit(fleet Fleet) (fitted Fleet, clashes []error) {
	if fleet.IsZero() {
		return fleet, nil
	}
	if err := h.take("placement", FilterHost{Server: fleet.Placement}); err != nil {
		return Fleet{}, []error{err}
	}
	// The hosts' keys are not taken, since they may share one.
	fitted.Placement, h.keys[fleet.Placement.Key] = fleet.Placement, holder("placement")
	for _, host := range fleet.Hosts {
		if err := h.take(holder("the filter host "+host.Endpoint), host); err != nil {
			clashes = append(clashes, err)
		} else {
			fitted.Hosts = append(fitted.Hosts, host)
		}
	}
	return fitted, clashes
}

func (h Holders) take(name holder, host FilterHost) error {
	endpoint := strings.ToLower(host.Endpoint)
	if other := h.keys[host.Key]; other != nil {
		return fmt.Errorf("%s has the key of %s: each needs its own", name, other)
	}
	if other := h.endpoints[endpoint]; other != nil {
		return fmt.Errorf("%s has the endpoint of %s: each needs its own", name, other)
	}
	for _, address := range host.Addresses {
		if other := h.addresses[address]; other != nil {
			return fmt.Errorf("%s has %s, the address of %s: each needs its own", name, address, other)
		}
	}
	h.endpoints[endpoint] = name
	for _, address := range host.Addresses {
		h.addresses[address] = name
	}
	return nil
}
