package server_test

import (
	"fmt"
	"net/netip"
	"testing"

	"google.golang.org/grpc/codes"

	directorypb "ixward/proto/go/directory/v1"
	pb "ixward/proto/go/registry/v1"
)

const gatewayASN = 64499

func (o *operator) setClassic(address string, classic bool) *pb.Port {
	return must(o.SetClassic(o.ctx(), &pb.SetClassicRequest{Address: address, Classic: classic})).Port
}

func (o *operator) nameGateway() {
	must(o.UpdateMember(o.ctx(), &pb.UpdateMemberRequest{Asn: gatewayASN, Gateway: new(true)}))
}

func (w *watcher) untilClassic(asns ...uint32) {
	w.t.Helper()
	w.until(func() bool {
		var listed []uint32
		for _, port := range w.ClassicPorts {
			listed = append(listed, port.Asn)
		}
		return fmt.Sprint(listed) == fmt.Sprint(asns)
	})
}

// withGateway has two imported ports with no key, and a gateway.
func withGateway(t *testing.T) (pair, *watcher, key) {
	p := newPair(t)
	w := p.start()
	p.each(func(o *operator) { o.importMembers(&pb.ImportMembersRequest{File: export(2)}) })
	gateway := p.join(gatewayASN, "10.0.9.9")
	w.untilListed(gateway)
	p.exchange.nameGateway()
	p.partner.awaitDisputes("PORT 64499 true")
	equal(t, "classic without a gateway", p.exchange.port(addressOf(0)).ListedClassic, false)
	p.partner.nameGateway()
	w.untilClassic(65000, 65001)
	equal(t, "gateway", w.Members[0].Gateway, true)
	return p, w, gateway
}

func TestAPortMovesOverAndBackOnBothOperatorsWord(t *testing.T) {
	p, w, gateway := withGateway(t)
	adopter, address := newKey(), addressOf(0)
	p.each(func(o *operator) {
		o.enrol(address, adopter)
		must(o.ImportIrr(o.ctx(), &pb.ImportIrrRequest{Asn: 65001, Files: [][]byte{bgpq4("198.51.100.0/24")}}))
	})
	w.untilListed(gateway, adopter)
	w.untilAuthorised("[65001] 198.51.100.0/24-24")
	w.untilClassic(65000, 65001)

	port := p.exchange.setClassic(address, false)
	equal(t, "classic here and listed", []bool{port.Classic, port.ListedClassic}, []bool{false, true})
	p.partner.awaitDisputes("CLASSIC 65000 true")
	p.partner.setClassic(address, false)
	w.untilClassic(65001)

	p.exchange.setClassic(address, true)
	p.exchange.importMembers(&pb.ImportMembersRequest{File: export(2), RemoveAbsent: true})
	p.partner.importMembers(&pb.ImportMembersRequest{File: export(2), RemoveAbsent: true})
	p.partner.awaitDisputes("CLASSIC 65000 false")
	p.partner.setClassic(address, true)
	w.untilClassic(65000, 65001)
	w.untilListed(gateway, adopter)
	p.partner.expectEvent("port.classic", "10.0.0.1: classic true -> false")
	p.partner.expectEvent("member.change", "gateway false -> true")

	refused(t, errOf(p.partner.SetClassic(t.Context(), &pb.SetClassicRequest{Address: "10.0.9.9", Classic: true})), codes.InvalidArgument, "is a gateway")
	refused(t, errOf(p.partner.UpdateMember(t.Context(), &pb.UpdateMemberRequest{Asn: routeServerASN, Gateway: new(true)})), codes.InvalidArgument, "of its own")
	p.partner.revoke(gateway)
	w.untilListed(adopter)
	w.untilClassic()
}

func TestTheExchangeAloneAddsNoClassicPort(t *testing.T) {
	p, w, _ := withGateway(t)
	p.each(func(o *operator) { o.setClassic(addressOf(1), false) })
	w.moveTo(p.partner)
	w.untilClassic(65000)
	p.exchange.stop()
	c := cheat{p, w, pb.NewPeerServiceClient(p.partner.dial(p.exchange.root.certificate()))}
	moved := &directorypb.ClassicPort{Asn: 65001, Name: "Member 1", Addresses: [][]byte{{10, 0, 0, 2}, netip.MustParseAddr("2001:db8::1:1").AsSlice()}}
	for words, change := range map[string]func(*draft){
		"AS65001 at 10.0.0.2: the partner has no such": func(d *draft) { d.ClassicPorts = append(d.ClassicPorts, moved) },
		"AS64666 at 10.0.0.1: the partner has no such": func(d *draft) { d.ClassicPorts[0].Asn = 64666 },
		"AS65000 at 10.0.0.1: the partner has no such": func(d *draft) { d.ClassicPorts[0].Addresses[1] = []byte{10, 0, 0, 2} },
		"another name":           func(d *draft) { d.ClassicPorts[0].Name = "Other" },
		"no member is a gateway": func(d *draft) { d.Members = nil },
	} {
		refused(t, errOf(c.propose(change)), codes.FailedPrecondition, words)
	}
}

func TestTheLowerPrefixLimitHolds(t *testing.T) {
	p, w, _ := withGateway(t)
	untilLimits := func(ipv4, ipv6 uint32) {
		t.Helper()
		w.until(func() bool {
			all := w.Authorisations
			return len(all) == 1 && all[0].Asn == 65000 && all[0].GetMaxPrefixesIpv4() == ipv4 && all[0].GetMaxPrefixesIpv6() == ipv6
		})
	}
	file := &pb.ImportMembersRequest{File: edit(export(2), `"10.0.0.1",`, `"10.0.0.1", "max_prefix": 100,`)}
	p.each(func(o *operator) { o.importMembers(file) })
	untilLimits(100, 0)

	raise := &pb.UpdateMemberRequest{Asn: 65000, MaxPrefixesIpv4: new(uint32(500)), MaxPrefixesIpv6: new(uint32(50))}
	equal(t, "own limit", must(p.exchange.UpdateMember(t.Context(), raise)).Member.MaxPrefixesIpv4, 500)
	untilLimits(100, 50)
	equal(t, "one-sided", [2]bool{w.Authorisations[0].OneSidedIpv4, w.Authorisations[0].OneSidedIpv6}, [2]bool{false, true})
	p.partner.awaitDisputes("LIMITS 65000 false")
	must(p.partner.UpdateMember(t.Context(), raise))
	changes, _ := p.partner.importMembers(file)
	equal(t, "changes", changes, nil)
	untilLimits(500, 50)
	equal(t, "one-sided once both have it", w.Authorisations[0].OneSidedIpv6, false)

	must(p.partner.UpdateMember(t.Context(), &pb.UpdateMemberRequest{Asn: 65000, MaxPrefixesIpv4: new(uint32(0))}))
	untilLimits(100, 50)
	p.partner.expectEvent("member.change", "prefix limits IPv4 500, IPv6 50 -> IPv4 none, IPv6 50")
}

func TestSettingsReachTheDirectoryOnceBothHaveThem(t *testing.T) {
	p := newPair(t)
	w := p.start()
	p.each(func(o *operator) {
		o.stop()
		o.config.PeeringLANs = []netip.Prefix{netip.MustParsePrefix("192.0.2.0/24")}
		o.config.BlackholeNextHops = []netip.Addr{netip.MustParseAddr("192.0.2.66")}
		o.start()
	})
	w.moveTo(p.partner)
	w.until(func() bool { return len(w.PeeringLans) == 1 })
	equal(t, "settings", []any{w.PeeringLans[0].Address, w.PeeringLans[0].Length, w.BlackholeNextHops}, []any{"[192 0 2 0]", 24, "[[192 0 2 66]]"})
}
