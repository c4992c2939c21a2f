package directory

import (
	"fmt"
	"net/netip"

	pb "ixward/proto/go/directory/v1"
)

// MaxFilterHosts is the limit that verifiers apply.
const MaxFilterHosts = 1024

// Fleet is where the exchange's DDoS filters run. The zero value stands for none.
type Fleet struct {
	Placement Server
	Hosts     Hosts
}

// IsZero says that there is no fleet.
func (f Fleet) IsZero() bool { return f.Placement == Server{} }

// Equal compares all of both.
func (f Fleet) Equal(other Fleet) bool {
	return f.Placement == other.Placement && f.Hosts.Equal(other.Hosts)
}

// Has says whether placement or a host has the key.
func (f Fleet) Has(key Key) bool {
	return !key.IsZero() && (f.Placement.Key == key || f.Hosts.Has(key))
}

// Proto is nil for no fleet.
func (f Fleet) Proto() *pb.FilterFleet {
	if f.IsZero() {
		return nil
	}
	return &pb.FilterFleet{Placement: f.Placement.Proto(), Hosts: convert(f.Hosts, func(host Host) *pb.FilterHost {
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
	if fleet.Hosts, err = decodeHosts("filter host", message.Hosts, MaxFilterHosts); err != nil {
		return Fleet{}, err
	}
	if _, clashes := NewHolders().Fit(fleet); len(clashes) > 0 {
		return Fleet{}, clashes[0]
	}
	return fleet, nil
}

// AddFleet takes all that placement and the filter hosts have.
func (h Holders) AddFleet(fleet Fleet) {
	if !fleet.IsZero() {
		h.addHost("placement", Host{Server: fleet.Placement})
	}
	for _, host := range fleet.Hosts {
		h.addHost(filterHost(host), host)
	}
}

func filterHost(host Host) holder { return holder("the filter host " + host.Endpoint) }

// Fit gives a fleet without the hosts that clash, or none if placement does, and each clash. It adds the rest to h.
func (h Holders) Fit(fleet Fleet) (fitted Fleet, clashes []error) {
	if fleet.IsZero() {
		return fleet, nil
	}
	if err := h.take("placement", Host{Server: fleet.Placement}); err != nil {
		return Fleet{}, []error{err}
	}
	fitted.Placement, h.keys[fleet.Placement.Key] = fleet.Placement, holder("placement")
	for _, host := range fleet.Hosts {
		if err := h.take(filterHost(host), host); err != nil {
			clashes = append(clashes, err)
		} else {
			fitted.Hosts = append(fitted.Hosts, host)
		}
	}
	return fitted, clashes
}
