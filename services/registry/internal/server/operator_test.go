package server_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"

	"ixward/e2e/ports"
	pb "ixward/proto/go/registry/v1"
	"ixward/services/registry/internal/config"
	"ixward/services/registry/internal/directory"
	"ixward/services/registry/internal/server"
)

const routeServerASN = 64496

// operator is one domain's files and one replica of its registry. Calls on it are an operator admin's.
type operator struct {
	pb.RegistryServiceClient
	t                        testing.TB
	side                     directory.Side
	root, admin, routeServer key
	ca                       tls.Certificate
	folder                   string
	config                   config.Config
	stop                     func()
}

func newOperator(t testing.TB, side directory.Side, root key, peer string) *operator {
	o := &operator{t: t, side: side, root: root, admin: newKey(), routeServer: newKey(), ca: issue(nil, "ca"), folder: t.TempDir()}
	writePEM(o.path("ca.crt"), "CERTIFICATE", o.ca.Certificate[0])
	writeKey(o.path("root.key"), root.secret)
	o.renewCertificate()
	check(os.WriteFile(o.path("registry.yaml"), fmt.Appendf(nil, `
role: %s
listen: %s
monitoring: %s
database-url: %q
route-server-asn: %d
root-key: root.key
tls: {certificate: tls.crt, key: tls.key, ca: ca.crt}
proxy-name: ixward-envoy
controller-name: ixward-controller
peer: {%s}
admins: {keys: [%q], emails: [NOC@example.net]}
`, side, ports.Reserve(t), ports.Reserve(t), database(t), routeServerASN, peer, o.admin.Public), 0o600))
	o.config = must(config.Load(o.path("registry.yaml")))
	return o
}

func (o *operator) path(name string) string { return filepath.Join(o.folder, name) }

func (o *operator) renewCertificate() tls.Certificate {
	certificate := issue(&o.ca, "registry")
	writePEM(o.path("tls.crt"), "CERTIFICATE", certificate.Certificate[0])
	writeKey(o.path("tls.key"), certificate.PrivateKey)
	return certificate
}

// launch does not wait for the database. A restarted registry keeps its addresses.
func (o *operator) launch() {
	registry := must(server.New(o.config, slog.New(slog.NewTextHandler(o.t.Output(), nil)).With("operator", o.side)))
	listener, monitoring := must(net.Listen("tcp", o.config.Listen)), must(net.Listen("tcp", o.config.Monitoring))
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { check(registry.Run(ctx, listener, monitoring)) })
	o.stop = func() { cancel(); running.Wait() }
	o.t.Cleanup(o.stop)
	o.RegistryServiceClient = o.as(o.admin)
}

func (o *operator) start() {
	o.launch()
	o.awaitDatabase(true)
}

func (o *operator) awaitDatabase(up bool) {
	o.t.Helper()
	eventually(o.t, fmt.Sprint("database up: ", up), func() bool { return o.status().Database.Ok == up })
}

// replica is not yet started.
func (o *operator) replica() *operator {
	other := *o
	other.config.Listen, other.config.Monitoring = ports.Reserve(o.t).String(), ports.Reserve(o.t).String()
	return &other
}

func (o *operator) tls(certificates ...tls.Certificate) *tls.Config {
	roots := x509.NewCertPool()
	roots.AddCert(o.ca.Leaf)
	return &tls.Config{RootCAs: roots, Certificates: certificates}
}

func (o *operator) dial(certificates ...tls.Certificate) *grpc.ClientConn {
	conn := must(grpc.NewClient("passthrough:///"+o.config.Listen,
		grpc.WithTransportCredentials(credentials.NewTLS(o.tls(certificates...))),
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: backoff.Config{BaseDelay: 50 * time.Millisecond, MaxDelay: 50 * time.Millisecond}, MinConnectTimeout: patience}),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(directory.MaxBytes))))
	o.t.Cleanup(func() { conn.Close() })
	return conn
}

func (o *operator) as(k key) pb.RegistryServiceClient {
	return pb.NewRegistryServiceClient(o.dial(k.certificate()))
}

func (o *operator) ctx() context.Context {
	ctx, cancel := context.WithTimeout(o.t.Context(), patience)
	o.t.Cleanup(cancel)
	return ctx
}

func (o *operator) status() *pb.GetStatusResponse {
	return must(o.GetStatus(o.ctx(), &pb.GetStatusRequest{}))
}

func (o *operator) listRouteServer() {
	must(o.SetRouteServer(o.ctx(), &pb.SetRouteServerRequest{Key: o.routeServer.Public[:], Endpoint: fmt.Sprintf("rs.%s.example:443", o.side)}))
}

func (o *operator) addPort(asn uint32, addresses ...string) {
	must(o.PutMember(o.ctx(), &pb.PutMemberRequest{Asn: asn, Name: fmt.Sprint("Network ", asn)}))
	must(o.PutPort(o.ctx(), &pb.PutPortRequest{Asn: asn, Addresses: addresses}))
}

func (o *operator) token(address string) *pb.EnrolRequest {
	return &pb.EnrolRequest{Token: must(o.CreateToken(o.ctx(), &pb.CreateTokenRequest{Address: address})).Token}
}

func (o *operator) enrol(address string, k key) { must(o.as(k).Enrol(o.ctx(), o.token(address))) }

func (o *operator) revoke(k key) {
	must(o.RevokeKey(o.ctx(), &pb.RevokeKeyRequest{Target: &pb.RevokeKeyRequest_Key{Key: k.Public[:]}}))
}

func (o *operator) addUser(role pb.Role, asns ...uint32) key {
	k := newKey()
	must(o.PutUser(o.ctx(), &pb.PutUserRequest{User: &pb.User{Key: k.Public[:], Role: role, Asns: asns}}))
	return k
}

func (o *operator) port(address string) *pb.Port {
	return must(o.GetPort(o.ctx(), &pb.GetPortRequest{Address: address})).Port
}

func (o *operator) events() []*pb.AuditEvent {
	return must(o.ListAuditEvents(o.ctx(), &pb.ListAuditEventsRequest{PageSize: 1000})).Events
}

func (o *operator) expectEvent(action, words string) {
	o.t.Helper()
	if !slices.ContainsFunc(o.events(), func(e *pb.AuditEvent) bool { return e.Action == action && strings.Contains(e.Detail, words) }) {
		o.t.Errorf("no event %s with %q in %v", action, words, o.events())
	}
}

// awaitDisputes waits for exactly these, each as "KIND ASN held".
func (o *operator) awaitDisputes(want ...string) {
	o.t.Helper()
	last := ""
	eventually(o.t, fmt.Sprint("disputes ", want), func() bool {
		disputes := must(o.ListDisputes(o.ctx(), &pb.ListDisputesRequest{})).Disputes
		var got []string
		for _, each := range disputes {
			got = append(got, fmt.Sprint(each.Kind.String()[len("DISPUTE_KIND_"):], " ", each.Asn, " ", each.Held))
		}
		if fmt.Sprint(disputes) != last {
			last = fmt.Sprint(disputes)
			o.t.Log(last)
		}
		return fmt.Sprint(got) == fmt.Sprint(want)
	})
}

type pair struct {
	exchange, partner *operator
}

// newPair starts the partner, and leaves the exchange to be started.
func newPair(t testing.TB) pair {
	exchangeRoot := newKey()
	partner := newOperator(t, directory.Partner, newKey(), fmt.Sprintf("root-key: %q", exchangeRoot.Public))
	partner.start()
	peer := fmt.Sprintf("root-key: %q, endpoint: %q, ca: %q", partner.root.Public, partner.config.Listen, partner.path("ca.crt"))
	return pair{newOperator(t, directory.Exchange, exchangeRoot, peer), partner}
}

// start gives a route server's view of the exchange's registry, once there is a directory.
func (p pair) start() *watcher {
	p.exchange.start()
	p.each((*operator).listRouteServer)
	watching := p.watch(p.exchange)
	watching.untilListed()
	return watching
}

func (p pair) each(step func(*operator)) {
	step(p.exchange)
	step(p.partner)
}

func (p pair) join(asn uint32, address string) key {
	k := newKey()
	p.each(func(o *operator) {
		o.addPort(asn, address)
		o.enrol(address, k)
	})
	return k
}
