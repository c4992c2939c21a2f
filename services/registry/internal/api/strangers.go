package api

import (
	"context"
	"crypto/tls"
	"hash/maphash"
	"math"
	"net"
	"net/http"
	"net/netip"

	"golang.org/x/time/rate"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"ixward/services/internal/connections"
)

// The calls that strangers may make from one address. A whole exchange can enrol from one.
const (
	strangerBurst     = 5000
	strangerPerSecond = 500
)

type connectionKey struct{}

// proxy is the party of the proxy's connections. It limits its clients itself, since only it knows their addresses.
type proxy struct{}

// ConnContext is for an http.Server that serves a connections.Listener.
func ConnContext(ctx context.Context, conn net.Conn) context.Context {
	return context.WithValue(ctx, connectionKey{}, conn.(*tls.Conn).NetConn())
}

func connectionOf(request *http.Request) *connections.Conn {
	return request.Context().Value(connectionKey{}).(*connections.Conn)
}

// NoteProxy marks the proxy's connections, which strangers' then cannot push out.
func (s *Service) NoteProxy(next http.Handler) http.Handler {
	return http.HandlerFunc(func(writer http.ResponseWriter, request *http.Request) {
		// net/http leaves it out if an HTTP/2 request names another scheme.
		if request.TLS == nil {
			http.Error(writer, "the scheme must be https", http.StatusBadRequest)
			return
		}
		if conn := connectionOf(request); conn.Party() == nil && s.authenticator.IsProxy(request.TLS.PeerCertificates) {
			conn.Assign(proxy{}, math.MaxInt)
		}
		next.ServeHTTP(writer, request)
	})
}

// paceStranger needs no database, so it comes before all that does.
func (s *Service) paceStranger(request *http.Request, who caller) error {
	if connectionOf(request).Party() == (proxy{}) || s.classify(who, s.store.Current()).kinds&known != 0 {
		return nil
	}
	return s.addresses.keep(request.RemoteAddr)
}

// addressPace takes the same memory for any number of addresses: those with one hash share a limiter.
type addressPace struct {
	seed     maphash.Seed
	limiters [1024]*rate.Limiter
}

func newAddressPace() *addressPace {
	made := &addressPace{seed: maphash.MakeSeed()}
	for index := range made.limiters {
		made.limiters[index] = rate.NewLimiter(strangerPerSecond, strangerBurst)
	}
	return made
}

// keep takes an IPv6 /64 for one address.
func (p *addressPace) keep(remote string) error {
	from, _ := netip.ParseAddrPort(remote)
	network, _ := from.Addr().Unmap().Prefix(min(from.Addr().Unmap().BitLen(), 64))
	if p.limiters[maphash.Comparable(p.seed, network)%uint64(len(p.limiters))].Allow() {
		return nil
	}
	return status.Errorf(codes.ResourceExhausted, "unknown callers can make %d calls at once from one address, and then %d a second", strangerBurst, strangerPerSecond)
}
