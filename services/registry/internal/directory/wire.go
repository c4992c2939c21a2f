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
	"ixward/services/registry/internal/bounded"
	"ixward/services/registry/internal/irr"
)

// lastExpiry is the last second of the year 9999.
const lastExpiry = 253_402_300_799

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
		ServerA:        d.Servers[Exchange].Proto(),
		ServerB:        d.Servers[Partner].Proto(),
		Width:          d.Width,
		Members:        convert(d.Members, Member.Proto),
	})
	parts := [][]byte{content}
	for _, asn := range slices.Sorted(maps.Keys(d.Authorisations)) {
		parts = append(parts, d.record(asn, d.Authorisations[asn]).encoded)
	}
	return slices.Concat(parts...)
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
	if err := bounded.Unmarshal(rest, &message, 8*MaxWidth); err != nil {
		return nil, err
	}
	if message.Expires > lastExpiry {
		return nil, errors.New("it expires after the year 9999")
	}
	d := &Directory{
		Version: message.Version, Expires: int64(message.Expires), RouteServerASN: message.RouteServerAsn, Width: message.Width,
		Authorisations: make(map[uint32]irr.Data, len(records)), records: records,
	}
	for asn, each := range records {
		d.Authorisations[asn] = each.data
	}
	for side, server := range []*pb.Server{message.ServerA, message.ServerB} {
		if d.Servers[side], err = DecodeServer(server); err != nil {
			return nil, fmt.Errorf("the %s's route server: %w", Side(side), err)
		}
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
		Position:  m.Position,
		Asn:       m.ASN,
		Name:      m.Name,
		Key:       m.Key[:],
		Addresses: convert(m.Addresses, netip.Addr.AsSlice),
		Macs:      convert(m.MACs, func(mac net.HardwareAddr) []byte { return mac }),
	}
}

// DecodePort gives a valid port, or an error and as much of the port as could be read.
func DecodePort(message *pb.Member) (port Port, err error) {
	port = Port{ASN: message.GetAsn(), Name: message.GetName()}
	for _, raw := range message.GetAddresses() {
		address, ok := netip.AddrFromSlice(raw)
		if !ok {
			return port, errors.New("an address has neither 4 nor 16 bytes")
		}
		port.Addresses = append(port.Addresses, address)
	}
	port.MACs = convert(message.GetMacs(), func(raw []byte) net.HardwareAddr { return raw })
	if port.Key, err = ParseKey(message.GetKey()); err != nil {
		return port, err
	}
	return port, port.Validate()
}
