package directory

import (
	"fmt"

	pb "ixward/proto/go/directory/v1"
)

// Limits is the most IPv4 and IPv6 prefixes that each port of an AS may announce. 0 is no limit.
type Limits [2]uint32

// Lower is the stricter of the two for each family.
func (l Limits) Lower(other Limits) Limits {
	for family, limit := range other {
		if l[family] == 0 || limit != 0 && limit < l[family] {
			l[family] = limit
		}
	}
	return l
}

func (l Limits) String() string {
	texts := [2]any{"none", "none"}
	for family, limit := range l {
		if limit != 0 {
			texts[family] = limit
		}
	}
	return fmt.Sprintf("IPv4 %v, IPv6 %v", texts[:]...)
}

// Into sets the limits of a message, and gives it back.
func (l Limits) Into(message *pb.Authorisation) *pb.Authorisation {
	if l[0] != 0 {
		message.MaxPrefixesIpv4 = &l[0]
	}
	if l[1] != 0 {
		message.MaxPrefixesIpv6 = &l[1]
	}
	return message
}

// LimitsOf reads them from a message.
func LimitsOf(message *pb.Authorisation) Limits {
	return Limits{message.GetMaxPrefixesIpv4(), message.GetMaxPrefixesIpv6()}
}

// ListedLimits is what a directory says of an AS's limits.
type ListedLimits struct {
	Limits
	// OneSided marks a limit that only one operator has. It may lower a route server's default, but not raise it.
	OneSided [2]bool
}

// Into sets the limits of a message with their marks, and gives it back.
func (l ListedLimits) Into(message *pb.Authorisation) *pb.Authorisation {
	message.OneSidedIpv4, message.OneSidedIpv6 = l.OneSided[0], l.OneSided[1]
	return l.Limits.Into(message)
}

func listedLimitsOf(message *pb.Authorisation) ListedLimits {
	limits := LimitsOf(message)
	return ListedLimits{limits, [2]bool{message.OneSidedIpv4 && limits[0] != 0, message.OneSidedIpv6 && limits[1] != 0}}
}
