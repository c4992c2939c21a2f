package server_test

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	directorypb "ixward/proto/go/directory/v1"
	registrypb "ixward/proto/go/registry/v1"
	"ixward/services/internal/keys"
	"ixward/services/placement/internal/config"
	"ixward/services/placement/internal/keytls"
	"ixward/services/placement/internal/server"
)

const (
	patience = 2 * time.Minute
	poll     = 50 * time.Millisecond
)

// The tests mostly wait for rounds, so more of them can run at once than there are cores.
func TestMain(m *testing.M) {
	must(0, flag.Set("test.parallel", "16"))
	m.Run()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// exchange is a placement, and a stand-in for its registry that lists two members and two filter hosts.
type exchange struct {
	registrypb.UnimplementedRegistryServiceServer
	t         *testing.T
	folder    string
	own, host tls.Certificate
	members   [2]tls.Certificate
	registry  *grpc.Server
	published chan *directorypb.SignedDirectory
	decided   chan *registrypb.WatchAdmissionResponse
	recorded  chan *registrypb.ContractRecord
	fleet     atomic.Pointer[registrypb.FleetStatus]
	// It takes no records.
	down                atomic.Bool
	address, monitoring string
	placement           *server.Server
	stop                func()
}

func newExchange(t *testing.T) *exchange {
	e := &exchange{t: t, folder: t.TempDir(), published: make(chan *directorypb.SignedDirectory, 2)}
	e.decided, e.recorded = make(chan *registrypb.WatchAdmissionResponse, 1), make(chan *registrypb.ContractRecord, 1000)
	e.own, e.host, e.members = e.key("placement"), e.key("host"), [2]tls.Certificate{e.key("first"), e.key("second")}
	secret := e.key("registry").PrivateKey.(ed25519.PrivateKey)
	template := &x509.Certificate{IPAddresses: []net.IP{{127, 0, 0, 1}}, NotAfter: time.Now().Add(time.Hour)}
	certificate := must(x509.CreateCertificate(rand.Reader, template, template, secret.Public(), secret))
	e.write("ca.crt", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}))
	identity := tls.Certificate{Certificate: [][]byte{certificate}, PrivateKey: secret}
	e.registry = grpc.NewServer(grpc.Creds(credentials.NewTLS(keytls.Server(identity, func(key keys.Key) bool { return key == keytls.Own(e.own) }))))
	registrypb.RegisterRegistryServiceServer(e.registry, e)
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	go func() { _ = e.registry.Serve(listener) }()
	t.Cleanup(e.registry.Stop)

	e.write("placement.yaml", fmt.Appendf(nil, `
key: placement.key
registry: {endpoint: %q, ca: ca.crt}
`, listener.Addr()))
	return e
}

func (e *exchange) write(name string, data []byte) {
	require.NoError(e.t, os.WriteFile(filepath.Join(e.folder, name), data, 0o600))
}

func (e *exchange) key(name string) tls.Certificate {
	_, secret, _ := ed25519.GenerateKey(nil)
	e.write(name+".key", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(secret))}))
	return must(keytls.Load(filepath.Join(e.folder, name+".key")))
}

func (e *exchange) WatchDirectory(_ *registrypb.WatchDirectoryRequest, stream grpc.ServerStreamingServer[registrypb.WatchDirectoryResponse]) error {
	for {
		select {
		case signed := <-e.published:
			if err := stream.Send(&registrypb.WatchDirectoryResponse{Protocol: 1, Directory: signed}); err != nil {
				return err
			}
		case <-stream.Context().Done():
			return nil
		}
	}
}

func (e *exchange) WatchAdmission(_ *registrypb.WatchAdmissionRequest, stream grpc.ServerStreamingServer[registrypb.WatchAdmissionResponse]) error {
	for {
		select {
		case decided := <-e.decided:
			if err := stream.Send(decided); err != nil {
				return err
			}
		case <-stream.Context().Done():
			return nil
		}
	}
}

func (e *exchange) RecordContracts(_ context.Context, request *registrypb.RecordContractsRequest) (*registrypb.RecordContractsResponse, error) {
	if e.down.Load() {
		return nil, status.Error(codes.Unavailable, "down")
	}
	for _, record := range request.Records {
		e.recorded <- record
	}
	return &registrypb.RecordContractsResponse{}, nil
}

func (e *exchange) publish(lasts time.Duration, revoked ...keys.Key) {
	directory := &directorypb.Directory{Version: 1, Expires: uint64(time.Now().Add(lasts).Unix())}
	for position, member := range e.members {
		key := keytls.Own(member)
		directory.Members = append(directory.Members, &directorypb.Member{Position: uint32(position), Asn: 64500 + uint32(position), Key: key[:], Addresses: [][]byte{{10, 0, 0, byte(position)}}})
		prefixes := []*directorypb.PrefixRange{{Address: []byte{192, 0, 2, 0}, Length: 24}}
		directory.Authorisations = append(directory.Authorisations, &directorypb.Authorisation{Asn: 64500 + uint32(position), Prefixes: prefixes})
	}
	directory.FilterFleet = &directorypb.FilterFleet{}
	for _, endpoint := range []string{"a.example:7443", "b.example:7443"} {
		host := &directorypb.Server{Key: keytls.Own(e.host).Bytes(), Endpoint: endpoint}
		directory.FilterFleet.Hosts = append(directory.FilterFleet.Hosts, &directorypb.FilterHost{Server: host})
	}
	signed := &directorypb.SignedDirectory{Format: 1, Directory: must(proto.Marshal(directory))}
	for _, key := range revoked {
		statement := &directorypb.Statement{Kind: &directorypb.Statement_Revocation{Revocation: &directorypb.Revocation{Keys: [][]byte{key[:]}}}}
		signed.Statements = append(signed.Statements, &directorypb.SignedStatement{Statement: must(proto.Marshal(statement))})
	}
	e.published <- signed
}

func (e *exchange) start() {
	c := must(config.Load(filepath.Join(e.folder, "placement.yaml")))
	e.placement = must(server.New(c, slog.New(slog.NewTextHandler(e.t.Output(), nil))))
	listener, monitoring := must(net.Listen("tcp", "127.0.0.1:0")), must(net.Listen("tcp", "127.0.0.1:0"))
	e.address, e.monitoring = listener.Addr().String(), monitoring.Addr().String()
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { assert.NoError(e.t, e.placement.Run(ctx, listener, monitoring)) })
	e.stop = func() { cancel(); running.Wait() }
	e.t.Cleanup(e.stop)
}

func (e *exchange) dial(as tls.Certificate) *grpc.ClientConn {
	conn := must(grpc.NewClient("passthrough:///"+e.address, grpc.WithTransportCredentials(credentials.NewTLS(&tls.Config{
		Certificates: []tls.Certificate{as}, InsecureSkipVerify: true,
		VerifyConnection: func(state tls.ConnectionState) error {
			key := keys.Certified(state.PeerCertificates)
			assert.Equal(e.t, keytls.Own(e.own), key)
			return nil
		},
	}))))
	e.t.Cleanup(func() { conn.Close() })
	return conn
}

func (e *exchange) metrics() string {
	response, err := http.Get("http://" + e.monitoring + "/metrics")
	require.NoError(e.t, err)
	defer response.Body.Close()
	return string(must(io.ReadAll(response.Body)))
}
