package directory

import (
	"errors"
	"fmt"
	"iter"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Server is a route server. The zero value stands for none.
type Server struct {
	Key      Key
	Endpoint string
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

// Servers is one operator's route servers, by pair.
type Servers [MaxPairs]Server

// All skips the pairs that have none.
func (s Servers) All() iter.Seq2[uint32, Server] {
	return func(yield func(uint32, Server) bool) {
		for pair, server := range s {
			if server != (Server{}) && !yield(uint32(pair), server) {
				return
			}
		}
	}
}

// Has says whether one of them has the key.
func (s Servers) Has(key Key) bool {
	return !key.IsZero() && slices.ContainsFunc(s[:], func(server Server) bool { return server.Key == key })
}

// Add fails if the pair is out of range or has a server already.
func (s *Servers) Add(pair uint32, server Server) error {
	if pair >= MaxPairs || s[pair] != (Server{}) {
		return fmt.Errorf("the pair number %d is listed twice, or is not from 0 to %d", pair, MaxPairs-1)
	}
	s[pair] = server
	return nil
}

// Pairs is both operators' route servers, by side.
type Pairs [2]Servers

// Has says whether either operator has a server with the key.
func (p Pairs) Has(key Key) bool { return p[Exchange].Has(key) || p[Partner].Has(key) }

// Clash names another server that has the key or the endpoint of the one at this place.
func (p Pairs) Clash(side Side, pair uint32) (other string, found bool) {
	for _, otherSide := range Sides {
		for otherPair, server := range p[otherSide].All() {
			if (otherSide != side || otherPair != pair) && server.Clashes(p[side][pair]) {
				return fmt.Sprintf("the %s's route server of pair %d", otherSide, otherPair), true
			}
		}
	}
	return "", false
}

func (p Pairs) validate() error {
	if p == (Pairs{}) {
		return errors.New("it has no pair of route servers")
	}
	for _, side := range Sides {
		for pair := range p[side].All() {
			if other, found := p.Clash(side, pair); found {
				return fmt.Errorf("the %s's route server of pair %d and %s have one key or one endpoint", side, pair, other)
			}
		}
	}
	return nil
}
