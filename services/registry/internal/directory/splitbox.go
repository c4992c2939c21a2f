package directory

import (
	"net/netip"

	pb "ixward/proto/go/directory/v1"
)

// MaxSplitboxHosts is the limit that verifiers apply to each role.
const MaxSplitboxHosts = 256

// Splitbox is the exchange's entries and the partner's processors, by side. An operator that had both could learn a
// member's rules.
type Splitbox [2]Hosts

// SplitboxRole is what this operator's SplitBox hosts are called.
func (s Side) SplitboxRole() string {
	return [...]string{Exchange: "SplitBox entry", Partner: "SplitBox processor"}[s]
}

// Equal compares all of both.
func (s Splitbox) Equal(other Splitbox) bool {
	return s[Exchange].Equal(other[Exchange]) && s[Partner].Equal(other[Partner])
}

// Has says whether an entry or a processor has the key.
func (s Splitbox) Has(key Key) bool { return s[Exchange].Has(key) || s[Partner].Has(key) }

// SplitboxProto is the hosts on the wire.
func (h Hosts) SplitboxProto() []*pb.SplitboxHost {
	return convert(h, func(host Host) *pb.SplitboxHost {
		return &pb.SplitboxHost{Server: host.Proto(), Addresses: convert(host.Addresses, netip.Addr.AsSlice)}
	})
}

// DecodeSplitboxHosts gives one operator's hosts, valid by themselves and in order, or an error.
func DecodeSplitboxHosts(side Side, messages []*pb.SplitboxHost) (Hosts, error) {
	hosts, err := decodeHosts(side.SplitboxRole(), messages, MaxSplitboxHosts)
	if err != nil {
		return nil, err
	}
	if _, clashes := NewHolders().FitSplitbox(side, hosts); len(clashes) > 0 {
		return nil, clashes[0]
	}
	return hosts, nil
}

func splitboxHost(side Side, host Host) holder {
	return holder("the " + side.SplitboxRole() + " " + host.Endpoint)
}

// AddSplitbox takes all that one operator's hosts have.
func (h Holders) AddSplitbox(side Side, hosts Hosts) {
	for _, host := range hosts {
		h.addHost(splitboxHost(side, host), host)
	}
}

// FitSplitbox gives one operator's hosts without those that clash, and each clash. It adds the rest to h.
func (h Holders) FitSplitbox(side Side, hosts Hosts) (fitted Hosts, clashes []error) {
	for _, host := range hosts {
		name := splitboxHost(side, host)
		if err := h.take(name, host); err != nil {
			clashes = append(clashes, err)
			continue
		}
		// Entries may share a key. A processor with another's could pose as it, and so get every share.
		if fitted = append(fitted, host); side == Partner {
			h.keys[host.Key] = name
		}
	}
	h.AddSplitbox(side, fitted)
	return fitted, clashes
}
