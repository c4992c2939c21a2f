package directory

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	pb "ixward/proto/go/directory/v1"
)

// The limits that verifiers apply.
const (
	MaxEndpoints    = 8
	MaxNetworkBytes = 16
)

var networkLabel = regexp.MustCompile(fmt.Sprintf(`^[a-z0-9-]{1,%d}$`, MaxNetworkBytes))

// Peers send to an endpoint, so it must not mean their own host or link, or many hosts.
var notRemoteUnicast = convert([]string{"0.0.0.0/8", "127.0.0.0/8", "169.254.0.0/16", "224.0.0.0/3", "::/96", "::ffff:0:0/96", "fe80::/10", "ff00::/8"}, netip.MustParsePrefix)

// Endpoint is where a port's surelink tunnel takes UDP. Two ports may have the same, or one could keep another from
// listing its own.
type Endpoint struct {
	Network string         `json:"network"`
	Address netip.AddrPort `json:"address"`
}

func (e Endpoint) String() string { return e.Network + "=" + e.Address.String() }

func (e Endpoint) repeats(other Endpoint) bool {
	return e.Address == other.Address || e.Network == other.Network && e.Address.Addr().Is4() == other.Address.Addr().Is4()
}

// Endpoints is one port's, by network and with IPv4 first.
type Endpoints []Endpoint

// Proto is the endpoints on the wire.
func (e Endpoints) Proto() []*pb.SurelinkEndpoint {
	return convert(e, func(each Endpoint) *pb.SurelinkEndpoint {
		return &pb.SurelinkEndpoint{Network: each.Network, Address: each.Address.Addr().AsSlice(), Port: uint32(each.Address.Port())}
	})
}

// DecodeEndpoints gives endpoints that are valid by themselves and in order, or an error.
func DecodeEndpoints(messages []*pb.SurelinkEndpoint) (endpoints Endpoints, err error) {
	if len(messages) > MaxEndpoints {
		return nil, fmt.Errorf("%d surelink endpoints are listed, and the limit is %d", len(messages), MaxEndpoints)
	}
	for _, message := range messages {
		endpoint, err := decodeEndpoint(message)
		if err != nil {
			return nil, fmt.Errorf("the surelink endpoint %.64q: %w", message.Network, err)
		}
		if index := slices.IndexFunc(endpoints, endpoint.repeats); index >= 0 {
			return nil, fmt.Errorf("the surelink endpoints %s and %s have one address and port, or one network and family", endpoints[index], endpoint)
		}
		endpoints = append(endpoints, endpoint)
	}
	slices.SortFunc(endpoints, func(a, b Endpoint) int {
		return cmp.Or(cmp.Compare(a.Network, b.Network), a.Address.Compare(b.Address))
	})
	return endpoints, nil
}

func decodeEndpoint(message *pb.SurelinkEndpoint) (Endpoint, error) {
	address, ok := netip.AddrFromSlice(message.Address)
	switch {
	case !networkLabel.MatchString(message.Network):
		return Endpoint{}, fmt.Errorf("its network must be 1 to %d of a-z, 0-9 and -", MaxNetworkBytes)
	case strings.HasPrefix(message.Network, "via-"):
		return Endpoint{}, errors.New("its network must not start with via-, which names a relayed path")
	case !ok:
		return Endpoint{}, errors.New("its address has neither 4 nor 16 bytes")
	case covers(notRemoteUnicast, address):
		return Endpoint{}, fmt.Errorf("it needs a unicast address that is not loopback or link-local, and has %s", address)
	case message.Port == 0 || message.Port > math.MaxUint16:
		return Endpoint{}, errors.New("its port must be from 1 to 65535")
	}
	return Endpoint{message.Network, netip.AddrPortFrom(address, uint16(message.Port))}, nil
}

func covers(prefixes []netip.Prefix, address netip.Addr) bool {
	return slices.ContainsFunc(prefixes, func(prefix netip.Prefix) bool { return prefix.Contains(address) })
}

// FitEndpoints gives a port's endpoints without those that clash, and each clash. On the peering LAN, a port may name
// only its own addresses.
func (h Holders) FitEndpoints(port Port, endpoints Endpoints, peeringLANs []netip.Prefix) (fitted Endpoints, clashes []error) {
	for _, endpoint := range endpoints {
		address := endpoint.Address.Addr()
		isOwn := slices.Contains(port.Addresses, address)
		if other := h.addresses[address]; !isOwn && other != nil {
			clashes = append(clashes, fmt.Errorf("the surelink endpoint %s has the address of %s", endpoint, other))
		} else if !isOwn && covers(peeringLANs, address) {
			clashes = append(clashes, fmt.Errorf("the surelink endpoint %s is on the peering LAN, and is not the port's own address", endpoint))
		} else {
			fitted = append(fitted, endpoint)
		}
	}
	return fitted, clashes
}
