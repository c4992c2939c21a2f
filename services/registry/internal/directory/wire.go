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
	return Marshal(&pb.Directory{
		Version:        d.Version,
		Expires:        uint64(d.Expires),
		RouteServerAsn: d.RouteServerASN,
		ServerA:        d.Servers[Exchange].Proto(),
		ServerB:        d.Servers[Partner].Proto(),
		Width:          d.Width,
		Members:        convert(d.Members, Member.Proto),
		Authorisations: EncodeAuthorisations(d.Authorisations),
	})
}

// Decode reads a directory and checks it as a verifier would. roots are the keys that sign it.
func Decode(content []byte, roots [2]Key) (*Directory, error) {
	var message pb.Directory
	if err := proto.Unmarshal(content, &message); err != nil {
		return nil, err
	}
	if message.Expires > lastExpiry {
		return nil, errors.New("it expires after the year 9999")
	}
	d := &Directory{
		Version: message.Version, Expires: int64(message.Expires), RouteServerASN: message.RouteServerAsn, Width: message.Width,
	}
	var err error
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
	if d.Authorisations, err = DecodeAuthorisations(message.Authorisations); err != nil {
		return nil, err
	}
	return d, d.validate(roots)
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

// EncodeAuthorisations orders them by AS number.
func EncodeAuthorisations(all map[uint32]irr.Data) []*pb.Authorisation {
	return convert(slices.Sorted(maps.Keys(all)), func(asn uint32) *pb.Authorisation { return EncodeAuthorisation(asn, all[asn]) })
}

// EncodeAuthorisation is what one AS may announce, on the wire.
func EncodeAuthorisation(asn uint32, data irr.Data) *pb.Authorisation {
	return &pb.Authorisation{Asn: asn, Origins: data.Origins, Prefixes: convert(data.Ranges, func(r irr.Range) *pb.PrefixRange {
		return &pb.PrefixRange{
			Address:   r.Prefix.Addr().AsSlice(),
			Length:    uint32(r.Prefix.Bits()),
			MinLength: uint32(r.MinLength),
			MaxLength: uint32(r.MaxLength),
		}
	})}
}

// DecodeAuthorisations fails if any is malformed or out of order.
func DecodeAuthorisations(messages []*pb.Authorisation) (map[uint32]irr.Data, error) {
	all := make(map[uint32]irr.Data, len(messages))
	var last uint32
	for _, message := range messages {
		if message.Asn <= last {
			return nil, fmt.Errorf("the prefixes of AS%d are out of order", message.Asn)
		}
		data, err := DecodeAuthorisation(message)
		if err != nil {
			return nil, err
		}
		all[message.Asn], last = data, message.Asn
	}
	return all, nil
}

// DecodeAuthorisation gives valid ranges and sorted origins, or an error.
func DecodeAuthorisation(message *pb.Authorisation) (irr.Data, error) {
	data := irr.Data{
		Ranges:  make([]irr.Range, len(message.Prefixes)),
		Origins: slices.Compact(slices.Sorted(slices.Values(message.Origins))),
	}
	for index, each := range message.Prefixes {
		address, ok := netip.AddrFromSlice(each.Address)
		prefix := netip.PrefixFrom(address, int(each.Length))
		ordered := each.Length <= each.MinLength && each.MinLength <= each.MaxLength && each.MaxLength <= uint32(address.BitLen())
		if !ok || !ordered || prefix != prefix.Masked() {
			return irr.Data{}, fmt.Errorf("a prefix range of AS%d is malformed", message.Asn)
		}
		data.Ranges[index] = irr.Range{Prefix: prefix, MinLength: uint8(each.MinLength), MaxLength: uint8(each.MaxLength)}
	}
	return data, nil
}

// EncodedSize is at least the bytes that an authorisation takes in a directory.
func EncodedSize(data irr.Data) int {
	size := 24 + 5*len(data.Origins)
	for _, each := range data.Ranges {
		if each.Prefix.Addr().Is4() {
			size += 14
		} else {
			size += 29
		}
	}
	return size
}
