package api

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "ixward/proto/go/registry/v1"
	"ixward/services/registry/internal/directory"
	"ixward/services/registry/internal/ixf"
	"ixward/services/registry/internal/roster"
	"ixward/services/registry/internal/store"
	"ixward/services/registry/internal/store/db"
)

func parseAddress(text string) (netip.Addr, error) {
	address, err := netip.ParseAddr(strings.TrimSpace(text))
	if err != nil || address.Zone() != "" || address.IsUnspecified() || address.IsMulticast() {
		return address, invalid("%.60q is not a router's address, such as 192.0.2.1", text)
	}
	return address.Unmap(), nil
}

func parsePort(request *pb.PutPortRequest) (directory.Port, error) {
	var port ixf.Port
	for _, text := range request.Addresses {
		address, err := parseAddress(text)
		if err != nil {
			return directory.Port{}, err
		}
		port.Addresses = append(port.Addresses, address)
	}
	for _, text := range request.Macs {
		mac, err := net.ParseMAC(strings.TrimSpace(text))
		if err != nil {
			return directory.Port{}, invalid("%.60q is not a MAC address", text)
		}
		port.MACs = append(port.MACs, mac)
	}
	return roster.NewPort(request.Asn, port), nil
}

// reachable fails unless there is a port, and the caller may deal with it. A member admin does not learn which.
func reachable(ctx context.Context, port *roster.Port, address netip.Addr) error {
	if port != nil {
		return within(ctx, port.ASN)
	}
	if err := within(ctx, 0); err != nil {
		return err
	}
	return status.Errorf(codes.NotFound, "no port has the address %s", address)
}

func findPort(ctx context.Context, view *store.View, text string) (*roster.Port, error) {
	address, err := parseAddress(text)
	if err != nil {
		return nil, err
	}
	port := view.PortAt(address)
	return port, reachable(ctx, port, address)
}

func describePort(view *store.View, stored *roster.Port) *pb.Port {
	published, port := view.Publication, *stored
	port.Gateway = view.IsGateway(port.ASN) // A port that was read alone lacks it.
	described := &pb.Port{Asn: port.ASN, Addresses: roster.Spell(port.Addresses), Macs: roster.Spell(port.MACs), Key: port.Key.Bytes()}
	described.Classic, described.ListedClassic = port.IsClassic(), published.IsClassic(port.Port)
	member, isListed := published.Member(port.Key)
	described.SurelinkEndpoints, described.ListedSurelinkEndpoints = port.Endpoints.Proto(), member.Endpoints.Proto()
	for _, other := range published.MembersLike(port.Port) {
		isListed = isListed || !published.Revoked(other.Key)
	}
	switch {
	case port.Key.IsZero():
		described.State = pb.PortState_PORT_STATE_UNENROLLED
	case published.Revoked(port.Key):
		described.State = pb.PortState_PORT_STATE_REVOKED
	case member.Matches(port.Port):
		described.State = pb.PortState_PORT_STATE_LISTED
	case isListed:
		described.State = pb.PortState_PORT_STATE_HELD
	default:
		described.State = pb.PortState_PORT_STATE_PENDING
	}
	return described
}

// explainPort also says what the operators differ on.
func explainPort(view *store.View, port *roster.Port) *pb.Port {
	described := describePort(view, port)
	described.Detail = view.DisputeOver(port.Addresses).GetDetail()
	return described
}

func (s *Service) PutPort(ctx context.Context, request *pb.PutPortRequest) (*pb.PutPortResponse, error) {
	port, err := parsePort(request)
	if err != nil {
		return nil, err
	}
	_, err = s.change(ctx, false, func(view *store.View, plan *roster.Plan) error {
		if _, err := findMember(ctx, view, port.ASN); err != nil {
			return err
		}
		old, err := replacedPort(ctx, view, port, request.Replaces)
		if err == nil {
			plan.PutPort(old, port)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	found, err := s.GetPort(ctx, &pb.GetPortRequest{Address: request.Addresses[0]})
	return &pb.PutPortResponse{Port: found.GetPort()}, err
}

// replacedPort is nil for a new port.
func replacedPort(ctx context.Context, view *store.View, port directory.Port, replaces string) (*roster.Port, error) {
	if replaces != "" {
		old, err := findPort(ctx, view, replaces)
		if err == nil && old.ASN != port.ASN {
			return nil, invalid("%s is another member's: a port cannot change its AS", old)
		}
		return old, err
	}
	for _, address := range port.Addresses {
		if old := view.PortAt(address); old != nil && old.ASN == port.ASN {
			return old, nil
		}
	}
	return nil, nil
}

func (s *Service) SetClassic(ctx context.Context, request *pb.SetClassicRequest) (*pb.SetClassicResponse, error) {
	err := s.write(ctx, func(tx *store.Tx) error {
		view, err := tx.View(ctx)
		if err != nil {
			return err
		}
		port, err := findPort(ctx, view, request.Address)
		switch {
		case err != nil:
			return err
		case request.Classic && port.Gateway:
			return invalid("%s is a gateway, which cannot be a classic port", port)
		case request.Classic != port.Moved:
			return nil
		}
		tx.Audit("port.classic", port.ASN, "%s: classic %t -> %t", port.Addresses[0], !request.Classic, request.Classic)
		return tx.SetPortMoved(ctx, db.SetPortMovedParams{ID: port.ID, Moved: !request.Classic})
	})
	if err != nil {
		return nil, err
	}
	found, err := s.GetPort(ctx, &pb.GetPortRequest{Address: request.Address})
	return &pb.SetClassicResponse{Port: found.GetPort()}, err
}

func (s *Service) GetPort(ctx context.Context, request *pb.GetPortRequest) (*pb.GetPortResponse, error) {
	view, err := s.store.Fresh(ctx)
	if err != nil {
		return nil, err
	}
	port, err := findPort(ctx, view, request.Address)
	if err != nil {
		return nil, err
	}
	return &pb.GetPortResponse{Port: explainPort(view, port)}, nil
}

func addressOrder(address netip.Addr) string {
	return fmt.Sprintf("%03d%x", address.BitLen(), address.AsSlice())
}

func (s *Service) ListPorts(ctx context.Context, request *pb.ListPortsRequest) (*pb.ListPortsResponse, error) {
	view, err := s.store.Fresh(ctx)
	if err != nil {
		return nil, err
	}
	ports := view.Ports
	if request.Asn != 0 {
		member, err := findMember(ctx, view, request.Asn)
		if err != nil {
			return nil, err
		}
		ports = member.Ports
	}
	who := callerOf(ctx)
	ports, next, err := page(request, ports,
		func(port *roster.Port) string { return addressOrder(port.Addresses[0]) },
		func(port *roster.Port) bool { return who.sees(port.ASN) })
	response := &pb.ListPortsResponse{NextPageToken: next}
	for _, port := range ports {
		response.Ports = append(response.Ports, explainPort(view, port))
	}
	return response, err
}

func (s *Service) DeletePort(ctx context.Context, request *pb.DeletePortRequest) (*pb.DeletePortResponse, error) {
	_, err := s.change(ctx, false, func(view *store.View, plan *roster.Plan) error {
		port, err := findPort(ctx, view, request.Address)
		if err == nil {
			plan.RemovePort(port)
		}
		return err
	})
	return &pb.DeletePortResponse{}, err
}
