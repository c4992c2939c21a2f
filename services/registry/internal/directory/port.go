package directory

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Member is a port at its place in every export vector.
type Member struct {
	Position uint32
	Port
}

// Port is one router of an AS. As a classic port it has no key, MACs, gateway role or endpoints.
type Port struct {
	ASN       uint32
	Name      string
	Key       Key
	Addresses []netip.Addr
	MACs      []net.HardwareAddr
	Gateway   bool
	// The operators agree on these apart from the rest, so they make no difference between two ports.
	Endpoints Endpoints
}

func (p Port) String() string {
	if len(p.Addresses) == 0 {
		return fmt.Sprintf("AS%d", p.ASN)
	}
	return fmt.Sprintf("AS%d at %s", p.ASN, p.Addresses[0])
}

// Differences names what differs from another port, but for the name.
func (p Port) Differences(other Port) []string {
	var fields []string
	if p.ASN != other.ASN {
		fields = append(fields, "AS numbers")
	}
	if p.Key != other.Key {
		fields = append(fields, "keys")
	}
	if !slices.Equal(p.Addresses, other.Addresses) {
		fields = append(fields, "addresses")
	}
	if !slices.EqualFunc(p.MACs, other.MACs, func(a, b net.HardwareAddr) bool { return bytes.Equal(a, b) }) {
		fields = append(fields, "MACs")
	}
	if p.Gateway != other.Gateway {
		fields = append(fields, "gateway roles")
	}
	return fields
}

// Matches says that nothing but the name differs.
func (p Port) Matches(other Port) bool { return len(p.Differences(other)) == 0 }

// Overlaps says that the ports have one AS and an address in common.
func (p Port) Overlaps(other Port) bool {
	return p.ASN == other.ASN &&
		slices.ContainsFunc(p.Addresses, func(address netip.Addr) bool { return slices.Contains(other.Addresses, address) })
}

// Validate checks all that concerns the port alone, but for its key.
func (p Port) Validate() error {
	switch {
	case p.ASN == 0:
		return errors.New("AS number 0 is reserved (RFC 7607)")
	case len(p.Addresses) == 0 || len(p.Addresses) > MaxAddresses:
		return fmt.Errorf("a port must have from 1 to %d addresses", MaxAddresses)
	case slices.ContainsFunc(p.Addresses, netip.Addr.Is4In6):
		return errors.New("an IPv4 address must not be written as IPv6")
	case len(slices.Compact(slices.SortedFunc(slices.Values(p.Addresses), netip.Addr.Compare))) != len(p.Addresses):
		return errors.New("an address is listed twice")
	case len(p.MACs) > MaxMACs:
		return fmt.Errorf("a port can have at most %d MACs", MaxMACs)
	case slices.ContainsFunc(p.MACs, func(mac net.HardwareAddr) bool { return len(mac) != 6 }):
		return errors.New("a MAC must have 6 bytes")
	}
	return ValidateName(p.Name)
}

// ValidateName checks a member's name.
func ValidateName(name string) error {
	if len(name) > MaxNameBytes || !Printable(name) {
		return fmt.Errorf("a name must have at most %d bytes and no control characters", MaxNameBytes)
	}
	return nil
}

// Printable says that text has nothing that rearranges a terminal's output.
func Printable(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsFunc(text, func(c rune) bool {
		return unicode.IsControl(c) || '\u2028' <= c && c <= '\u202e' || '\u2066' <= c && c <= '\u2069'
	})
}

// Classic is the part of a port that a classic port has.
func (p Port) Classic() Port { return Port{ASN: p.ASN, Name: p.Name, Addresses: p.Addresses} }

// ByAddress finds ports by any of their addresses.
type ByAddress map[netip.Addr]Port

// IndexPorts keeps the last holder of an address that is repeated.
func IndexPorts(ports []Port) ByAddress {
	made := make(ByAddress, 2*len(ports))
	for _, port := range ports {
		made.Add(port)
	}
	return made
}

// Add takes over the port's addresses.
func (b ByAddress) Add(port Port) {
	for _, address := range port.Addresses {
		b[address] = port
	}
}

// Like finds a port that overlaps this one.
func (b ByAddress) Like(port Port) (Port, bool) {
	for _, address := range port.Addresses {
		if found, ok := b[address]; ok && found.ASN == port.ASN {
			return found, true
		}
	}
	return Port{}, false
}
