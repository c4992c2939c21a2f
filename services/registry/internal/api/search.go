package api

import (
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"ixward/services/registry/internal/directory"
	"ixward/services/registry/internal/roster"
)

const maxSearchBytes = 128

var (
	numberPattern = regexp.MustCompile(`^(?:as ?)?(\d+)$`)
	// Whole octets or groups, as someone has them halfway through typing.
	ipv4Start = regexp.MustCompile(`^\d+\.(\d+\.?){0,2}$`)
	ipv6Start = regexp.MustCompile(`^[0-9a-f]+:([0-9a-f]+:?){0,6}$`)
)

// search is what someone typed, in each way in which it can be read. The zero value finds everything.
type search struct {
	// In lower case. An AS number, an address or a MAC is spelt as the registry spells it.
	text   string
	asn    pgtype.Int8
	prefix *netip.Prefix
}

func parseSearch(typed string) (search, error) {
	s := search{text: strings.ToLower(strings.TrimSpace(typed))}
	if len(typed) > maxSearchBytes || !directory.Printable(s.text) {
		return s, invalid("a search has at most %d bytes, and no control characters", maxSearchBytes)
	}
	if found := numberPattern.FindStringSubmatch(s.text); found != nil {
		number, err := strconv.ParseUint(found[1], 10, 32)
		return search{text: found[1], asn: pgtype.Int8{Int64: int64(number), Valid: err == nil && number != 0}}, nil
	}
	if address, err := netip.ParseAddr(s.text); err == nil {
		s.text = address.String()
	} else if mac, err := net.ParseMAC(s.text); err == nil {
		s.text = mac.String()
	}
	if prefix, err := netip.ParsePrefix(completePrefix(s.text)); err == nil {
		s.prefix = new(prefix.Masked())
	}
	return s, nil
}

// completePrefix makes a prefix of an address, or of the start of one. It leaves other text as it is.
func completePrefix(text string) string {
	text = strings.TrimSuffix(text, "/")
	if address, err := netip.ParseAddr(text); err == nil {
		return netip.PrefixFrom(address, address.BitLen()).String()
	}
	switch parts := strings.FieldsFunc(text, func(r rune) bool { return r == '.' || r == ':' }); {
	case ipv4Start.MatchString(text):
		return strings.Join(parts, ".") + strings.Repeat(".0", 4-len(parts)) + "/" + strconv.Itoa(8*len(parts))
	case ipv6Start.MatchString(text):
		return strings.Join(parts, ":") + "::/" + strconv.Itoa(16*len(parts))
	}
	return text
}

func (s search) finds(texts ...string) bool {
	return slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(strings.ToLower(text), s.text) })
}

func (s search) findsASN(asn uint32) bool { return s.finds(strconv.FormatUint(uint64(asn), 10)) }

func (s search) findsPort(port directory.Port) bool {
	return s.finds(port.Name) || s.findsASN(port.ASN) || s.finds(roster.Spell(port.Addresses)...) ||
		s.finds(roster.Spell(port.MACs)...)
}

func (s search) findsMember(member *roster.Member) bool {
	return s.finds(member.Name) || s.findsASN(member.ASN) ||
		slices.ContainsFunc(member.Ports, func(port *roster.Port) bool { return s.findsPort(port.Port) })
}
