package server_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"

	directorypb "ixward/proto/go/directory/v1"
	pb "ixward/proto/go/registry/v1"
	"ixward/services/registry/internal/pgtest"
)

func (o *operator) metrics() string {
	response, err := http.Get("http://" + o.config.Monitoring + "/metrics")
	check(err)
	defer response.Body.Close()
	return string(must(io.ReadAll(response.Body)))
}

func (o *operator) ready() bool {
	conn := must(grpc.NewClient(o.config.Monitoring, grpc.WithTransportCredentials(insecure.NewCredentials())))
	defer conn.Close()
	return must(healthpb.NewHealthClient(conn).Check(o.ctx(), &healthpb.HealthCheckRequest{})).Status == healthpb.HealthCheckResponse_SERVING
}

func TestWatchersAreServedWhileTheDatabaseIsDown(t *testing.T) {
	own := must(pgtest.New())
	t.Cleanup(func() { check(own.Close()) })
	p := newPair(t)
	o, ctx := p.exchange, t.Context()
	o.config.DatabaseURL = must(own.Database())
	w := p.start()
	first := p.join(64501, "192.0.2.1")
	w.untilListed(first)

	check(own.Stop())
	o.awaitDatabase(false)
	p.watch(o).untilListed(first)
	openStream(ctx, o.as(first))
	refused(t, errOf(o.PutMember(ctx, &pb.PutMemberRequest{Asn: 64502})), codes.Unavailable, "database")
	equal(t, "a member's view", must(o.as(first).GetStatus(ctx, &pb.GetStatusRequest{})).Database.Error, "the operator can see why")
	equal(t, "metric", strings.Contains(o.metrics(), "ixward_registry_database_up 0"), true)

	late := o.replica()
	late.launch()
	refused(t, errOf(late.as(first).GetEnrolment(ctx, &pb.GetEnrolmentRequest{})), codes.Unavailable, "database")
	equal(t, "ready", []bool{o.ready(), late.ready()}, []bool{true, false})

	check(own.Start())
	o.awaitDatabase(true)
	late.awaitDatabase(true)
	eventually(t, "the late replica is ready", late.ready)
	second := p.join(64502, "192.0.2.2")
	w.untilListed(first, second)
	p.watch(late).untilListed(first, second)
}

// restore moves a stopped registry to a fresh database that holds a backup.
func (o *operator) restore(backup string) {
	o.config.DatabaseURL = database(o.t)
	check(postgres.Restore(backup, o.config.DatabaseURL))
	o.start()
}

func TestARestoredRegistryResumesAndLosesNothing(t *testing.T) {
	for _, role := range []string{"exchange", "partner"} {
		t.Run(role, func(t *testing.T) {
			p := newPair(t)
			o, other := p.exchange, p.partner
			if role == "partner" {
				o, other = other, o
			}
			p.start()
			w := p.watch(other)
			early, stolen := p.join(64501, "192.0.2.1"), p.join(64502, "192.0.2.2")
			reader := o.addUser(pb.Role_ROLE_READ_ONLY)
			p.watch(o).untilListed(early, stolen)
			events, backup := o.events(), must(postgres.Dump(o.config.DatabaseURL))

			late := p.join(64503, "192.0.2.3")
			p.each(func(o *operator) {
				must(o.ImportIrr(t.Context(), &pb.ImportIrrRequest{Asn: 64503, Files: [][]byte{bgpq4("203.0.113.0/24")}}))
			})
			o.revoke(stolen)
			w.untilListed(early, late)
			w.untilAuthorised("[64503] 203.0.113.0/24-24")
			w.until(func() bool { return w.revoked[string(stolen.Public[:])] })
			last := w.Version

			o.stop()
			o.restore(backup)
			newest := p.join(64504, "192.0.2.4")
			w.untilListed(early, late, newest)
			equal(t, "version", w.Version, last+1)
			equal(t, "authorisations", len(w.Authorisations), 1)
			o.awaitDisputes("UNCONFIRMED 64503 true")
			equal(t, "state", o.port("192.0.2.2").State, pb.PortState_PORT_STATE_REVOKED)
			openStream(t.Context(), o.as(late))
			now := must(o.as(reader).ListAuditEvents(t.Context(), &pb.ListAuditEventsRequest{})).Events
			equal(t, "audit log", now[len(now)-len(events):], events)
		})
	}
}

func TestAWatcherBringsTwoRestoredRegistriesUpToDate(t *testing.T) {
	p := newPair(t)
	w := p.start()
	backups := map[*operator]string{}
	p.watch(p.partner).untilListed()
	p.each(func(o *operator) { backups[o] = must(postgres.Dump(o.config.DatabaseURL)) })
	first := p.join(64501, "192.0.2.1")
	w.untilListed(first)
	p.each(func(o *operator) { o.stop() })
	p.each(func(o *operator) { o.restore(backups[o]) })

	w.moveTo(p.partner)
	behind := w.next()
	equal(t, "answer", []any{behind.Version, behind.Directory == nil}, []any{1, true})
	must(p.partner.as(p.partner.routeServer).OfferDirectory(t.Context(), &pb.OfferDirectoryRequest{Directory: w.signed}))
	p.exchange.awaitDisputes("UNCONFIRMED 64501 true")
	w.untilListed(first, p.join(64502, "192.0.2.2"))
}

func TestARestoreUnderARunningRegistryDoesNotTakeItBack(t *testing.T) {
	p := newPair(t)
	p.start()
	o, w := p.partner, p.watch(p.partner)
	backup := must(postgres.Dump(o.config.DatabaseURL))
	first := p.join(64501, "192.0.2.1")
	w.untilListed(first)
	p.exchange.stop()
	eventually(t, "the restore gets its locks", func() bool { return postgres.Restore(backup, o.config.DatabaseURL) == nil })
	eventually(t, "the backup is in use", func() bool { return o.status().Members == 0 })
	o.stop()
	o.start()
	equal(t, "version", o.status().DirectoryVersion, w.Version)
}

func TestReplicasShareTheWorkAndTakeOver(t *testing.T) {
	p := newPair(t)
	p.start()
	replicas := pair{p.exchange.replica(), p.partner.replica()}
	replicas.each((*operator).start)
	w, first := p.watch(replicas.partner), newKey()
	for _, two := range [][2]*operator{{p.exchange, replicas.exchange}, {replicas.partner, p.partner}} {
		two[0].addPort(64501, "192.0.2.1")
		must(two[1].as(first).Enrol(t.Context(), two[0].token("192.0.2.1")))
		must(two[0].as(first).GetEnrolment(t.Context(), &pb.GetEnrolmentRequest{}))
	}
	w.untilListed(first)
	stream := openStream(p.exchange.ctx(), p.exchange.as(first))
	p.exchange.stop()
	refused(t, endOf(stream), codes.Unavailable, "stopping")

	second := replicas.join(64502, "192.0.2.2")
	w.untilListed(first, second)
	stream = openStream(p.partner.ctx(), p.partner.as(second))
	replicas.exchange.revoke(second)
	refused(t, endOf(stream), codes.PermissionDenied, "revoked")
}

// rotateRoot restarts the registry with a new root key.
func (o *operator) rotateRoot() key {
	o.stop()
	next := newKey()
	o.config.PreviousRootKeys = append(slices.Clip(o.config.PreviousRootKeys), o.config.RootKey)
	o.config.RootKey = o.path(fmt.Sprint("root", len(o.config.PreviousRootKeys)))
	writeKey(o.config.RootKey, next.secret)
	o.start()
	return next
}

func TestRootKeysRotateWithoutReconfiguringAnyoneElse(t *testing.T) {
	p := newPair(t)
	w := p.start()
	first, stolen := p.join(64501, "192.0.2.1"), p.join(64502, "192.0.2.2")
	p.partner.revoke(stolen)
	p.exchange.rotateRoot()
	exchangeRoot, partnerRoot := p.exchange.rotateRoot(), p.partner.rotateRoot()
	// The successions are stored, so the old secrets can be destroyed.
	p.each(func(o *operator) {
		o.stop()
		o.config.PreviousRootKeys = nil
		o.start()
	})
	second := p.join(64503, "192.0.2.3")
	w.moveTo(p.exchange)
	w.untilListed(first, second)
	p.each(func(o *operator) {
		fresh := p.watch(o)
		fresh.untilListed(first, second)
		if !bytes.Equal(fresh.roots[0], exchangeRoot.Public[:]) || !bytes.Equal(fresh.roots[1], partnerRoot.Public[:]) || !fresh.revoked[string(stolen.Public[:])] {
			t.Errorf("the %s does not lead a new watcher to both root keys and the revocation", o.side)
		}
		equal(t, "keys", []int{len(o.status().ExchangeKeys), len(o.status().PartnerKeys)}, []int{3, 2})
	})

	thief := pb.NewPeerServiceClient(p.partner.dial(p.exchange.root.certificate()))
	refused(t, errOf(thief.Sign(t.Context(), &pb.SignRequest{})), codes.PermissionDenied, "")
	forged := signedBy(w.Directory, func(d *directorypb.Directory) { d.Version++ }, exchangeRoot, p.partner.root)
	refused(t, errOf(p.partner.OfferDirectory(t.Context(), &pb.OfferDirectoryRequest{Directory: forged})), codes.FailedPrecondition, "not signed by the partner")
}
