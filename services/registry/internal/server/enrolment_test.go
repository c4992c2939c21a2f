package server_test

import (
	"crypto/tls"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"google.golang.org/grpc/codes"

	pb "ixward/proto/go/registry/v1"
	"ixward/services/registry/internal/pgtest"
)

func TestATokenIsSpentOnceEvenInARace(t *testing.T) {
	o := newPair(t).partner
	replica := o.replica()
	replica.start()
	o.addPort(64501, "192.0.2.1")
	token := o.token("192.0.2.1")
	var winners atomic.Int32
	var racing sync.WaitGroup
	for index := range 12 {
		client := []*operator{o, replica}[index%2].as(newKey())
		racing.Go(func() {
			if _, err := client.Enrol(t.Context(), token); err != nil {
				refused(t, err, codes.PermissionDenied, "has been used")
				return
			}
			winners.Add(1)
			must(client.Enrol(t.Context(), &pb.EnrolRequest{Token: token.Token + "\r\n"}))
		})
	}
	racing.Wait()
	equal(t, "winners", winners.Load(), 1)
	var actions []string
	for _, event := range o.events() {
		actions = append(actions, event.Action)
		equal(t, "the token is in the log", strings.Contains(event.Detail, token.Token), false)
	}
	equal(t, "events", actions, []string{"port.enrol", "token.create", "port.add", "member.add"})
}

func TestTokensAndKeysThatDoNotCount(t *testing.T) {
	o, ctx := newPair(t).partner, t.Context()
	o.listRouteServer()
	o.addPort(64501, "192.0.2.1")
	o.addPort(64502, "192.0.2.2")
	taken, client := newKey(), o.as(newKey())
	o.enrol("192.0.2.2", taken)

	replaced, token := o.token("192.0.2.1"), o.token("192.0.2.1")
	refused(t, errOf(client.Enrol(ctx, replaced)), codes.PermissionDenied, "does not know")
	for _, k := range []key{taken, o.root, o.routeServer} {
		refused(t, errOf(o.as(k).Enrol(ctx, token)), codes.AlreadyExists, "its own")
	}
	check(pgtest.Exec(o.config.DatabaseURL, "UPDATE tokens SET expires = now()"))
	refused(t, errOf(client.Enrol(ctx, token)), codes.PermissionDenied, "expired")
	refused(t, errOf(o.CreateToken(ctx, &pb.CreateTokenRequest{Address: "192.0.2.1", LifetimeSeconds: 31 * 86400})), codes.InvalidArgument, "30 days")
	refused(t, errOf(client.Enrol(ctx, &pb.EnrolRequest{Token: strings.Repeat("x", 1<<20)})), codes.ResourceExhausted, "larger than max")

	for range 20 {
		next := newKey()
		must(o.as(taken).RotateKey(ctx, taken.rotationTo(next)))
		taken = next
	}
	refused(t, errOf(o.as(taken).RotateKey(ctx, taken.rotationTo(newKey()))), codes.ResourceExhausted, "20 times a day")
}

func TestTheAuditLogIsAppendOnlyAndPartOfEachChange(t *testing.T) {
	o := newPair(t).partner
	o.addPort(64501, "192.0.2.1")
	for _, statement := range []string{"UPDATE audit_events SET actor = ''", "DELETE FROM audit_events", "TRUNCATE audit_events"} {
		if err := pgtest.Exec(o.config.DatabaseURL, statement); !strings.Contains(fmt.Sprint(err), "append-only") {
			t.Errorf("%s: %v", statement, err)
		}
	}
	equal(t, "actor", o.events()[0].Actor, "key "+o.admin.Public.String())

	check(pgtest.Exec(o.config.DatabaseURL, "ALTER TABLE audit_events ADD CHECK (action <> 'port.remove')"))
	refused(t, errOf(o.DeletePort(t.Context(), &pb.DeletePortRequest{Address: "192.0.2.1"})), codes.Internal, "")
	o.addPort(64502, "192.0.2.2")
	equal(t, "ports", o.status().Ports, 2)
}

func TestACertificateIsRenewedWithoutARestart(t *testing.T) {
	o := newPair(t).partner
	renewed := o.renewCertificate()
	eventually(t, "the new certificate is served", func() bool {
		conn := must(tls.Dial("tcp", o.config.Listen, o.tls()))
		defer conn.Close()
		return conn.ConnectionState().PeerCertificates[0].Equal(renewed.Leaf)
	})
}
