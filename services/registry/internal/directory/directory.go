package directory

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"ixward/services/registry/internal/irr"
)

// The limits that verifiers apply.
const (
	MaxWidth     = 8192
	MaxAddresses = 16
	MaxMACs      = 16
	MaxNameBytes = 128
	MaxBytes     = 64 << 20
	// MaxPrefixBytes is what is left for authorisations when members and statements are at their limits.
	MaxPrefixBytes = 50 << 20
)

// Directory is one version of the list of members and servers. Version 0 stands for none.
type Directory struct {
	Version        uint64
	Expires        int64
	RouteServerASN uint32
	Servers        [2]Server
	// The number of positions ever given out.
	Width uint32
	// By position.
	Members        []Member
	Authorisations map[uint32]irr.Data

	records map[uint32]record
}

// Server is a route server. The zero value stands for none.
type Server struct {
	Key      Key
	Endpoint string
}

// Member is a port at its place in every export vector.
type Member struct {
	Position uint32
	Port
}

// Port is one router of an AS.
type Port struct {
	ASN       uint32
	Name      string
	Key       Key
	Addresses []netip.Addr
	MACs      []net.HardwareAddr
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

// RFC 1123 2.1: the last label is never numeric, so a mistyped address does not pass as a name.
var (
	namedEndpoint = regexp.MustCompile(`^((?:\w(?:[\w-]{0,61}\w)?\.)*(\w(?:[\w-]{0,61}\w)?))\.?:(\d{1,5})$`)
	number        = regexp.MustCompile(`^\d+$`)
)

// Validate checks the endpoint.
func (s Server) Validate() error {
	if address, err := netip.ParseAddrPort(s.Endpoint); err == nil && address.Port() != 0 && address.Addr().Zone() == "" {
		return nil
	}
	if parts := namedEndpoint.FindStringSubmatch(s.Endpoint); parts != nil {
		port, err := strconv.ParseUint(parts[3], 10, 16)
		if err == nil && port != 0 && len(parts[1]) <= 253 && !number.MatchString(parts[2]) {
			return nil
		}
	}
	return fmt.Errorf("the endpoint %.80q is not a host and port, such as rs.example.net:443", s.Endpoint)
}

// Clashes says that two servers have one key or one endpoint.
func (s Server) Clashes(other Server) bool {
	return s.Key == other.Key || strings.EqualFold(s.Endpoint, other.Endpoint)
}

type index struct {
	byKey     map[Key]Member
	byAddress map[netip.Addr]Member
}

func (d *Directory) index() index {
	made := index{make(map[Key]Member, len(d.Members)), make(map[netip.Addr]Member, 2*len(d.Members))}
	for _, member := range d.Members {
		made.byKey[member.Key] = member
		for _, address := range member.Addresses {
			made.byAddress[address] = member
		}
	}
	return made
}

// checkRoots fails if a key that signs the directory is also in it.
func (d *Directory) checkRoots(roots [2]Key) error {
	for side, root := range roots {
		if d.Servers[Exchange].Key == root || d.Servers[Partner].Key == root || slices.ContainsFunc(d.Members, func(m Member) bool { return m.Key == root }) {
			return fmt.Errorf("the %s's root key is also a member's or a route server's: each needs its own", Side(side))
		}
	}
	return nil
}

// validate checks the rules that verifiers apply to one directory, whoever signs it.
func (d *Directory) validate() error {
	switch {
	case d.Version == 0 || d.RouteServerASN == 0:
		return errors.New("it has no version or no route server ASN")
	case d.Width > MaxWidth:
		return fmt.Errorf("it has more than %d positions", MaxWidth)
	case d.Servers[Exchange].Clashes(d.Servers[Partner]):
		return errors.New("both route servers have one key or one endpoint")
	}
	keys := map[Key]bool{}
	for _, server := range d.Servers {
		if err := server.Validate(); err != nil {
			return err
		}
		keys[server.Key] = true
	}
	addresses := map[netip.Addr]bool{}
	for index, member := range d.Members {
		if member.Position >= d.Width || index > 0 && member.Position <= d.Members[index-1].Position {
			return fmt.Errorf("position %d is held twice, out of order or out of range", member.Position)
		}
		if keys[member.Key] {
			return fmt.Errorf("the key of %s is also another's", member.Port)
		}
		keys[member.Key] = true
		for _, address := range member.Addresses {
			if addresses[address] {
				return fmt.Errorf("the address %s is listed twice", address)
			}
			addresses[address] = true
		}
	}
	return nil
}
