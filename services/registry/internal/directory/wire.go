package directory

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"slices"

	"google.golang.org/protobuf/proto"

	pb "ixward/proto/go/directory/v1"
	"ixward/services/internal/bounded"
	"ixward/services/registry/internal/irr"
)

// LastSecond is the last second of the year 9999.
const LastSecond = 253_402_300_799

// Marshal encodes a message whose text is known to be UTF-8, which is all that could go wrong.
func Marshal(message proto.Message) []byte {
	encoded, err := proto.MarshalOptions{Deterministic: true}.Marshal(message)
	if err != nil {
		panic(err)
	}
	return encoded
}

// Encode gives the bytes that are signed.
func (d *Directory) Encode() []byte {
	content := Marshal(&pb.Directory{
		Version:        d.Version,
		Expires:        uint64(d.Expires),
		RouteServerAsn: d.RouteServerASN,
		ServerA:        d.Servers[Exchange][0].Proto(),
		ServerB:        d.Servers[Partner][0].Proto(),
		Width:          d.Width,
		Members:        convert(d.Members, Member.Proto),
	})
	parts := [][]byte{content}
	asns := slices.AppendSeq(slices.Collect(maps.Keys(d.Authorisations)), maps.Keys(d.Limits))
	for _, asn := range slices.Compact(slices.Sorted(slices.Values(asns))) {
		parts = append(parts, d.record(asn, d.Authorisations[asn], d.Limits[asn]).encoded)
	}
	// A reviewer encodes the fields again in the order of their numbers, and compares.
	later := &pb.Directory{
		ClassicPorts: convert(d.Classic, Port.ClassicProto),
		PeeringLans: convert(d.PeeringLANs, func(lan netip.Prefix) *pb.Network {
			return &pb.Network{Address: lan.Addr().AsSlice(), Length: uint32(lan.Bits())}
		}),
		BlackholeNextHops:  convert(d.BlackholeNextHops, netip.Addr.AsSlice),
		FilterFleet:        d.Fleet.Proto(),
		SplitboxEntries:    d.Splitbox[Exchange].SplitboxProto(),
		SplitboxProcessors: d.Splitbox[Partner].SplitboxProto(),
	}
	for pair, server := range d.Servers[Exchange].All() {
		if pair != 0 {
			later.Pairs = append(later.Pairs, &pb.ServerPair{Id: pair, ServerA: server.Proto(), ServerB: d.Servers[Partner][pair].Proto()})
		}
	}
	return slices.Concat(append(parts, Marshal(later))...)
}

// Decode reads a directory and checks it as a verifier with these root keys would.
func (p *Publication) Decode(content []byte) (*Directory, error) {
	d, err := decode(content, p.Directory.records)
	if err != nil {
		return nil, err
	}
	return d, d.checkRoots(p.Chains.Ends())
}

func decode(content []byte, known map[uint32]record) (*Directory, error) {
	records, rest, err := splitRecords(content, known)
	if err != nil {
		return nil, err
	}
	var message pb.Directory
	if err := bounded.Unmarshal(rest, &message, (12+MaxEndpoints)*MaxWidth+4*(MaxFilterHosts+2*MaxSplitboxHosts)); err != nil {
		return nil, err
	}
	if message.Expires > LastSecond {
		return nil, errors.New("it expires after the year 9999")
	}
	d := &Directory{
		Version: message.Version, Expires: int64(message.Expires), Settings: decodeSettings(&message), Width: message.Width,
		Authorisations: make(map[uint32]irr.Data, len(records)), Limits: map[uint32]ListedLimits{}, records: records,
	}
	for asn, each := range records {
		if each.limits != (ListedLimits{}) {
			d.Limits[asn] = each.limits
		}
		if each.limits == (ListedLimits{}) || !SameAuthorisation(each.data, irr.Data{}) {
			d.Authorisations[asn] = each.data
		}
	}
	if d.Servers, err = decodePairs(&message); err != nil {
		return nil, err
	}
	if d.Fleet, err = DecodeFleet(message.FilterFleet); err != nil {
		return nil, err
	}
	for side, hosts := range [...][]*pb.SplitboxHost{Exchange: message.SplitboxEntries, Partner: message.SplitboxProcessors} {
		if d.Splitbox[side], err = DecodeSplitboxHosts(Side(side), hosts); err != nil {
			return nil, err
		}
	}
	for _, each := range message.ClassicPorts {
		port, err := DecodeClassicPort(each)
		if err != nil {
			return nil, fmt.Errorf("the classic port of %s: %w", port, err)
		}
		d.Classic = append(d.Classic, port)
	}
	for _, member := range message.Members {
		port, err := DecodePort(member)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", port, err)
		}
		d.Members = append(d.Members, Member{member.Position, port})
	}
	return d, d.validate()
}

// decodeSettings leaves what is malformed as a zero value, which is invalid.
func decodeSettings(message *pb.Directory) Settings {
	address := func(raw []byte) netip.Addr {
		decoded, _ := netip.AddrFromSlice(raw)
		return decoded
	}
	lan := func(network *pb.Network) netip.Prefix {
		return netip.PrefixFrom(address(network.Address), int(network.Length))
	}
	return Settings{message.RouteServerAsn, convert(message.PeeringLans, lan), convert(message.BlackholeNextHops, address)}
}

func decodePairs(message *pb.Directory) (pairs Pairs, err error) {
	listed := message.Pairs
	if message.ServerA != nil || message.ServerB != nil {
		listed = append(listed, &pb.ServerPair{ServerA: message.ServerA, ServerB: message.ServerB})
	}
	for _, pair := range listed {
		for side, each := range []*pb.Server{pair.ServerA, pair.ServerB} {
			server, err := DecodeServer(each)
			if err == nil {
				err = pairs[side].Add(pair.Id, server)
			}
			if err != nil {
				return pairs, fmt.Errorf("the %s's route server of pair %d: %w", Side(side), pair.Id, err)
			}
		}
	}
	return pairs, nil
}

// Proto is nil for no server.
func (s Server) Proto() *pb.Server {
	if s.Key.IsZero() {
		return nil
	}
	return &pb.Server{Key: s.Key[:], Endpoint: s.Endpoint}
}

// DecodeServer gives a valid server or an error.
func DecodeServer(message *pb.Server) (Server, error) {
	key, err := ParseKey(message.GetKey())
	server := Server{key, message.GetEndpoint()}
	if err == nil {
		err = server.Validate()
	}
	if err != nil {
		return Server{}, err
	}
	return server, nil
}

// Proto is the member on the wire.
func (m Member) Proto() *pb.Member {
	return &pb.Member{
		Position:          m.Position,
		Asn:               m.ASN,
		Name:              m.Name,
		Key:               m.Key[:],
		Addresses:         convert(m.Addresses, netip.Addr.AsSlice),
		Macs:              convert(m.MACs, func(mac net.HardwareAddr) []byte { return mac }),
		Gateway:           m.Gateway,
		SurelinkEndpoints: m.Endpoints.Proto(),
	}
}

// ClassicProto is the port on the wire, as a classic one.
func (p Port) ClassicProto() *pb.ClassicPort {
	return &pb.ClassicPort{Asn: p.ASN, Name: p.Name, Addresses: convert(p.Addresses, netip.Addr.AsSlice)}
}

// DecodeClassicPort gives a valid port, or an error and as much of the port as could be read.
func DecodeClassicPort(message *pb.ClassicPort) (Port, error) {
	port := Port{ASN: message.GetAsn(), Name: message.GetName()}
	for _, raw := range message.GetAddresses() {
		address, ok := netip.AddrFromSlice(raw)
		if !ok {
			return port, errors.New("an address has neither 4 nor 16 bytes")
		}
		port.Addresses = append(port.Addresses, address)
	}
	return port, port.Validate()
}

// DecodePort is DecodeClassicPort for a member.
func DecodePort(message *pb.Member) (Port, error) {
	port, err := DecodeClassicPort(&pb.ClassicPort{Asn: message.GetAsn(), Name: message.GetName(), Addresses: message.GetAddresses()})
	if err != nil {
		return port, err
	}
	port.Gateway = message.GetGateway()
	port.MACs = convert(message.GetMacs(), func(raw []byte) net.HardwareAddr { return raw })
	if port.Endpoints, err = DecodeEndpoints(message.GetSurelinkEndpoints()); err != nil {
		return port, err
	}
	if port.Key, err = ParseKey(message.GetKey()); err != nil {
		return port, err
	}
	return port, port.Validate()
}
