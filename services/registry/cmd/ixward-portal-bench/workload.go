package main

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"time"

	directorypb "ixward/proto/go/directory/v1"
	placementpb "ixward/proto/go/placement/v1"
	pb "ixward/proto/go/registry/v1"
	routespb "ixward/proto/go/routes/v1"
	"ixward/services/registry/internal/directory"
	"ixward/services/registry/internal/pgtest"
)

const (
	members  = 2400
	routes   = 400_000
	pairs    = 2
	firstASN = 4_200_000_000
	// The first member is authorised for this many of the prefixes, and the others share the rest.
	largest   = 100_000
	events    = 100_000
	contracts = 10_000
	instances = 64
	// Records of surelink history.
	intervals = 100_000
)

func asnOf(member int) uint32 { return firstASN + uint32(member) }

func addressOf(member int) string { return fmt.Sprintf("10.0.%d.%d", member/200, 1+member%200) }

// prefixOf leaves a gap after each, so that no two are merged.
func prefixOf(route int) string {
	return fmt.Sprintf("%d.%d.%d.0/24", 16+route>>15, route>>7&255, route<<1&255)
}

func (e *exchange) fill() {
	var servers [pairs]directory.Signer
	placement := newKey()
	for _, side := range []directory.Side{directory.Partner, directory.Exchange} {
		for pair := range servers {
			servers[pair] = newKey()
			must(e.admins[side].SetRouteServer(e.ctx, &pb.SetRouteServerRequest{
				Pair:     uint32(pair),
				Key:      servers[pair].Public[:],
				Endpoint: fmt.Sprintf("pair-%d.%s.example:443", pair, side),
			}))
		}
	}
	must(e.admins[directory.Exchange].SetFilterFleet(e.ctx, fleet(placement.Public)))
	for _, side := range directory.Sides {
		must(e.admins[side].ImportMembers(e.ctx, &pb.ImportMembersRequest{File: export()}))
		must(e.admins[side].ImportRoas(e.ctx, &pb.ImportRoasRequest{File: roas()}))
		check(pgtest.Exec(
			e.configs[side].DatabaseURL,
			"UPDATE ports SET key = sha256(asn::text::bytea)",
			fmt.Sprintf(
				"INSERT INTO users SELECT 'noc@' || asn - %d || '.example', %d, ARRAY[asn] FROM members",
				firstASN,
				pb.Role_ROLE_MEMBER_ADMIN,
			),
			"UPDATE state SET revision = DEFAULT",
		))
	}
	e.await(directory.Exchange, func(status *pb.GetStatusResponse) bool { return status.ListedPorts == members })
	for _, server := range servers {
		e.reportRoutes(e.dial(directory.Exchange, server))
	}
	e.reportFilters(e.dial(directory.Exchange, placement))
	check(pgtest.Exec(e.configs[directory.Exchange].DatabaseURL,
		fmt.Sprintf(`INSERT INTO audit_events (actor, action, asn, detail)
			SELECT '%s', 'prefixes.irr', %d + n %% %d, n || ' ranges and origins added, 0 removed'
			FROM generate_series(1, %d) AS n`,
			staffEmail, firstASN, members, events),
		fmt.Sprintf(`INSERT INTO path_health (port_id, asn, peer_asn, path, started, ended, alarmed, health)
			SELECT id, asn, 64500, 'fabric', now() - n * interval '1 minute', now(), false, '\x%x'
			FROM ports, generate_series(1, %d) AS n WHERE asn < %d + 20`,
			directory.Marshal(interval()), intervals/20, firstASN),
		// As autovacuum does within a minute.
		"VACUUM ANALYZE"))
}

func export() []byte {
	records := make([]string, members)
	for member := range records {
		records[member] = fmt.Sprintf(
			`{"asnum": %d, "name": "Network %d", "connection_list": [{"ixp_id": 1, "state": "active", "vlan_list": [
			{"vlan_id": 1, "ipv4": {"address": %q, "mac_addresses": ["02:00:00:00:%02x:%02x"]},
			"ipv6": {"address": "2001:db8::1:%x"}}]}]}`,
			asnOf(member),
			member,
			addressOf(member),
			member>>8,
			member&255,
			member,
		)
	}
	const heading = `"version": "1.0", "ixp_list": [{"ixp_id": 1, "shortname": "IX", "vlan": [{"id": 1}]}]`
	return fmt.Appendf(nil, `{%s, "member_list": [%s]}`, heading, strings.Join(records, ","))
}

func roas() []byte {
	file := []byte("ASN,IP Prefix,Max Length\n")
	for route := range routes {
		member := 0
		if route >= largest {
			member = 1 + route%(members-1)
		}
		file = fmt.Appendf(file, "AS%d,%s,24\n", asnOf(member), prefixOf(route))
	}
	return file
}

func endpointOf(instance int) string { return fmt.Sprintf("slot-%d.filter.example:443", instance) }

func fleet(placement directory.Key) *pb.SetFilterFleetRequest {
	listed, host := &directorypb.FilterFleet{
		Placement: &directorypb.Server{Key: placement[:], Endpoint: "filter.example:443"},
	}, newKey()
	for instance := range instances {
		server := &directorypb.Server{Key: host.Public[:], Endpoint: endpointOf(instance)}
		listed.Hosts = append(
			listed.Hosts,
			&directorypb.FilterHost{Server: server, Addresses: [][]byte{{10, 1, 0, byte(1 + instance)}}},
		)
	}
	return &pb.SetFilterFleetRequest{Fleet: listed}
}

func interval() *pb.PathHealth {
	loss := &pb.PathLoss{Packets: 100_000, Lost: 3, Upper: 0.001}
	return &pb.PathHealth{
		PeerAsn:   64500,
		Path:      "fabric",
		State:     "healthy",
		Forward:   loss,
		Reverse:   loss,
		RoundTrip: &pb.PathDelay{Median: 900},
	}
}

// reportRoutes is the worst case: the server refuses every route. The last port is down.
func (e *exchange) reportRoutes(server pb.RegistryServiceClient) {
	report := &pb.RecordSessionsRequest{Paired: true, Complete: true}
	lists := make([]*pb.Refusals, members)
	for position := range lists {
		lists[position] = &pb.Refusals{Position: uint32(position), Digest: 1}
		for route := position; route < routes; route += members {
			refusal := &pb.Refusal{
				Prefix:    prefixOf(route),
				OriginAsn: 100_000 + uint32(route/5),
				Reason:    routespb.Reason_REASON_IRR_PREFIX,
			}
			lists[position].Routes = append(lists[position].Routes, refusal)
		}
		count := uint32(len(lists[position].Routes))
		report.Ports = append(report.Ports, &pb.PortReport{
			Position:       uint32(position),
			State:          pb.SessionState_SESSION_STATE_ESTABLISHED,
			Routes:         count,
			Refused:        count,
			RefusalsDigest: 1,
		})
	}
	report.Ports[members-1].State = pb.SessionState_SESSION_STATE_DOWN
	e.repeat(func() error { _, err := server.RecordSessions(e.ctx, report); return err })
	for batch := range slices.Chunk(lists, 8000/len(lists[0].Routes)) {
		must(server.RecordRefusals(e.ctx, &pb.RecordRefusalsRequest{Ports: batch}))
	}
}

func (e *exchange) reportFilters(placement pb.RegistryServiceClient) {
	now, status := uint64(time.Now().Unix()), &pb.FleetStatus{}
	var records []*pb.ContractRecord
	for number := range contracts {
		member := number % members
		records = append(records, &pb.ContractRecord{
			Position:  uint32(member),
			Asn:       asnOf(member),
			Address:   addressOf(member),
			Prefix:    prefixOf(number),
			Revision:  1,
			Rules:     10,
			Id:        binary.BigEndian.AppendUint64(make([]byte, 8), uint64(number)),
			Started:   now,
			Expires:   now + 3600,
			Instances: []string{endpointOf(number % instances)},
		})
	}
	for batch := range slices.Chunk(records, 500) {
		must(placement.RecordContracts(e.ctx, &pb.RecordContractsRequest{Records: batch}))
	}
	for number := range instances {
		instance := &pb.FilterInstance{
			Id:       newKey().Public.Bytes(),
			Endpoint: endpointOf(number),
			Enclave:  placementpb.Enclave_ENCLAVE_SIMULATED,
		}
		for _, record := range records[100*number:][:100] {
			instance.Slices = append(
				instance.Slices,
				&pb.FilterSlice{Asn: record.Asn, Prefix: record.Prefix, Rules: record.Rules, Rate: 1e6},
			)
		}
		status.Instances = append(status.Instances, instance)
	}
	e.repeat(func() error {
		_, err := placement.RecordFleetStatus(e.ctx, &pb.RecordFleetStatusRequest{Status: status})
		return err
	})
}
