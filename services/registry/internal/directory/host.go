package directory

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	pb "ixward/proto/go/directory/v1"
)

// Host is a place in which a filter instance, a SplitBox entry or a SplitBox processor may run.
type Host struct {
	Server
	// At most one of each family, IPv4 first.
	Addresses []netip.Addr
}

// Equal compares all of both.
func (h Host) Equal(other Host) bool {
	return h.Server == other.Server && slices.Equal(h.Addresses, other.Addresses)
}

// Hosts is in the order of their endpoints.
type Hosts []Host

// Equal compares all of both.
func (h Hosts) Equal(other Hosts) bool { return slices.EqualFunc(h, other, Host.Equal) }

// Without gives those that others does not have alike.
func (h Hosts) Without(others Hosts) Hosts {
	return slices.DeleteFunc(slices.Clone(h), func(host Host) bool { return slices.ContainsFunc(others, host.Equal) })
}

// Has says whether one of them has the key.
func (h Hosts) Has(key Key) bool {
	return slices.ContainsFunc(h, func(host Host) bool { return host.Key == key })
}

// Clashes says whether one of them has a server's key or endpoint.
func (h Hosts) Clashes(server Server) bool {
	return slices.ContainsFunc(h, func(host Host) bool { return host.Clashes(server) })
}

type hostMessage interface {
	GetServer() *pb.Server
	GetAddresses() [][]byte
}

// decodeHosts gives hosts that are each valid, in order. The kind is as in "filter host".
func decodeHosts[M hostMessage](kind string, messages []M, limit int) (hosts Hosts, err error) {
	if len(messages) > limit {
		return nil, fmt.Errorf("%d hosts are listed, and the limit is %d", len(messages), limit)
	}
	for _, each := range messages {
		host, err := decodeHost(each)
		if err != nil {
			return nil, fmt.Errorf("the %s %.80q: %w", kind, each.GetServer().GetEndpoint(), err)
		}
		hosts = append(hosts, host)
	}
	slices.SortFunc(hosts, func(a, b Host) int { return cmp.Compare(a.Endpoint, b.Endpoint) })
	return hosts, nil
}

func decodeHost(message hostMessage) (host Host, err error) {
	if host.Server, err = DecodeServer(message.GetServer()); err != nil {
		return host, err
	}
	for _, raw := range message.GetAddresses() {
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
