package charts

import (
	"bytes"
	"crypto"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"
	corev1 "k8s.io/api/core/v1"

	"ixward/charts/charttest"
	registryv1 "ixward/proto/go/registry/v1"
)

const watchMethod = registryv1.RegistryService_WatchDirectory_FullMethodName

func TestEnvoyPassesRouteServerSessionsThroughUnread(t *testing.T) {
	e := startEnvoy(t)
	for pair, name := range map[int]string{0: routeServerName, 1: "pair-1." + routeServerName, 15: "pair-15." + routeServerName} {
		passesThrough(t, e, name, e.routeServers[pair])
	}
}

func passesThrough(t *testing.T, e *envoy, name string, routeServer net.Listener) {
	server, member := selfSigned(t, machine(t).PrivateKey.(crypto.Signer), name), machine(t)
	go func() {
		if connection, err := routeServer.Accept(); err == nil {
			session := tls.Server(connection, &tls.Config{Certificates: []tls.Certificate{server}, ClientAuth: tls.RequireAnyClientCert})
			if session.Handshake() == nil {
				_, _ = session.Write(session.ConnectionState().PeerCertificates[0].Raw)
			}
			_ = session.Close()
		}
	}()

	config := e.clientTLS(member)
	config.ServerName = name
	config.RootCAs = x509.NewCertPool()
	config.RootCAs.AddCert(server.Leaf)
	session, err := tls.DialWithDialer(&net.Dialer{Timeout: time.Minute}, "tcp", e.address, config)
	require.NoError(t, err)
	seen, err := io.ReadAll(session)
	require.NoError(t, err)
	assert.Equal(t, member.Leaf.Raw, seen, "the route server saw the member's own certificate")
}

func TestEnvoyForwardsOnlyAProvenCertificate(t *testing.T) {
	e := startEnvoy(t)
	member := machine(t)
	forged := `Cert="` + url.PathEscape(toPEM("CERTIFICATE", machine(t).Leaf.Raw)) + `"`

	config := e.clientTLS(member)
	config.ClientSessionCache = tls.NewLRUClientSessionCache(1)
	// The second connection would resume the first, if Envoy let it.
	for range 2 {
		told, err := call(t.Context(), e.dial(t, "127.0.0.1", config), identityHeader, forged)
		require.NoError(t, err)
		require.Len(t, told["identity"], 1)
		certificates := regexp.MustCompile(`Cert="([^"]*)"`).FindAllStringSubmatch(told["identity"][0], -1)
		require.Len(t, certificates, 1)
		forwarded, err := url.PathUnescape(certificates[0][1])
		require.NoError(t, err)
		assert.Equal(t, toPEM("CERTIFICATE", member.Leaf.Raw), forwarded)
	}

	told, err := call(t.Context(), e.dial(t, "127.0.0.1", e.clientTLS()), identityHeader, forged)
	require.NoError(t, err)
	assert.Empty(t, told["identity"])

	member.PrivateKey = machine(t).PrivateKey
	_, err = call(t.Context(), e.dial(t, "127.0.0.1", e.clientTLS(member)))
	assert.Equal(t, codes.Unavailable, status.Code(err), "a certificate without its key")
}

func TestEnvoyCarriesALargeMessage(t *testing.T) {
	e := startEnvoy(t)
	sent, received := make([]byte, 64<<20), new(wrapperspb.BytesValue)
	_, _ = rand.Read(sent)
	require.NoError(t, e.dial(t, "127.0.0.1", e.clientTLS()).Invoke(t.Context(), echoMethod, wrapperspb.Bytes(sent), received))
	assert.True(t, bytes.Equal(sent, received.GetValue()))
}

// Envoy's defaults would refuse the 1,025th.
func TestEnvoyHoldsTheWatchesOfALargeExchange(t *testing.T) {
	e := startEnvoy(t, "--set", "envoy.rateLimit.burst=10000")
	var streams []grpc.ClientStream
	for range 24 {
		connection := e.dial(t, "127.0.0.1", e.clientTLS(machine(t)))
		for range 100 {
			streams = append(streams, open(t, connection, watchMethod))
		}
	}
	for _, stream := range streams {
		requireOpen(t, stream)
	}
}

func TestEnvoyEndsASilentCallButNoWatch(t *testing.T) {
	e := startEditedEnvoy(t, strings.NewReplacer("stream_idle_timeout: 300s", "stream_idle_timeout: 5s"))
	connection := e.dial(t, "127.0.0.1", e.clientTLS(machine(t)))
	var watches []grpc.ClientStream
	for _, service := range []grpc.ServiceDesc{registryv1.RegistryService_ServiceDesc, registryv1.PeerService_ServiceDesc} {
		for _, stream := range service.Streams {
			watches = append(watches, open(t, connection, "/"+service.ServiceName+"/"+stream.StreamName))
		}
	}
	require.NotEmpty(t, watches)

	require.Error(t, open(t, connection, echoMethod).RecvMsg(new(wrapperspb.BytesValue)))
	for _, watch := range watches {
		requireOpen(t, watch)
	}
}

func TestEnvoyTranslatesGRPCWeb(t *testing.T) {
	e := startEnvoy(t)
	message, err := proto.Marshal(wrapperspb.Bytes([]byte("hello")))
	require.NoError(t, err)
	frame := append(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(message))), message...)

	browser := &http.Client{Transport: &http.Transport{TLSClientConfig: e.clientTLS()}}
	response, err := browser.Post("https://"+e.address+echoMethod, "application/grpc-web+proto", bytes.NewReader(frame))
	require.NoError(t, err)
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	assert.Equal(t, "HTTP/1.1", response.Proto)
	trailer, echoed := bytes.CutPrefix(body, frame)
	assert.True(t, echoed)
	assert.Contains(t, string(trailer), "grpc-status:0")
}

func TestEnvoyLimitsEachAddressAlone(t *testing.T) {
	const burst = 5
	e := startEnvoy(t, "--set", "envoy.rateLimit.perSecond=1,envoy.rateLimit.burst=5")
	noisy := e.dial(t, "127.0.0.1", e.clientTLS())
	var err error
	for calls := 0; err == nil && calls < 200; calls++ {
		_, err = call(t.Context(), noisy, "x-forwarded-for", fmt.Sprintf("192.0.2.%d", calls))
	}
	require.Equal(t, codes.ResourceExhausted, status.Code(err), "claiming other addresses does not help")

	for _, source := range []string{"127.0.0.3", "127.0.0.4"} {
		quiet := e.dial(t, source, e.clientTLS())
		for range burst {
			_, err := call(t.Context(), quiet)
			require.NoError(t, err)
		}
	}
	charttest.Eventually(t, func(c *assert.CollectT) {
		_, err := call(t.Context(), noisy)
		assert.NoError(c, err)
	})
}

func TestEnvoyTakesUpRenewedCertificates(t *testing.T) {
	e := startEnvoy(t)
	watch := open(t, e.dial(t, "127.0.0.1", e.clientTLS(machine(t))), watchMethod)
	works := func(c *assert.CollectT) {
		_, err := call(t.Context(), e.dial(t, "127.0.0.1", e.clientTLS(machine(t))))
		assert.NoError(c, err)
	}

	e.renewPublic(t)
	charttest.Eventually(t, works)
	requireOpen(t, watch)

	// Each render has a new CA, so this takes both Envoy's new certificate and its new trust.
	renewed := charttest.Example("exchange").Render(t, "ix")
	e.replaceRegistry(t, charttest.Get[corev1.Secret](t, renewed, "Secret", "ixward-registry-tls"))
	e.mountInternal(t, renewed)
	charttest.Eventually(t, works)
}

func TestEnvoyRefusesARegistryWithAnotherName(t *testing.T) {
	e := startEnvoy(t)
	e.replaceRegistry(t, charttest.Get[corev1.Secret](t, e.objects, "Secret", "ixward-operator-tls"))
	_, err := call(t.Context(), e.dial(t, "127.0.0.1", e.clientTLS()))
	assert.Equal(t, codes.Unavailable, status.Code(err))
}

func TestEnvoyShowsMetricsButNotItsAdminInterface(t *testing.T) {
	e := startEnvoy(t)
	_, metrics := get(t, http.DefaultClient, e.monitoring+"/metrics")
	assert.Contains(t, metrics, "envoy_server_live{} 1")
	code, _ := get(t, http.DefaultClient, e.monitoring+"/config_dump")
	assert.Equal(t, http.StatusNotFound, code)
}

func open(t *testing.T, connection *grpc.ClientConn, method string) grpc.ClientStream {
	stream, err := connection.NewStream(t.Context(), &grpc.StreamDesc{ServerStreams: true, ClientStreams: true}, method)
	require.NoError(t, err)
	requireOpen(t, stream)
	return stream
}

func requireOpen(t *testing.T, stream grpc.ClientStream) {
	t.Helper()
	require.NoError(t, stream.SendMsg(new(wrapperspb.BytesValue)))
	require.NoError(t, stream.RecvMsg(new(wrapperspb.BytesValue)))
}
