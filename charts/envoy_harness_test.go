package charts

import (
	"bytes"
	"context"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/types/known/wrapperspb"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"ixward/charts/charttest"
	"ixward/e2e/ports"
	"ixward/operators/api/v1alpha1"
)

const (
	registryName    = "registry.exchange.example"
	routeServerName = "rs.exchange.example"
	identityHeader  = "x-forwarded-client-cert"
	echoMethod      = "/ixward.test.Echo/Echo"
	maxMessage      = 256 << 20
)

// envoy is the real Envoy with the chart's command and configuration. Only paths and addresses are changed.
type envoy struct {
	address, monitoring, folder string
	public                      tls.Certificate
	objects                     charttest.Objects
	// routeServers are where passed-through connections arrive, by pair.
	routeServers []net.Listener
	// fleet has the same for placement and all slots, by their Service's name and port.
	fleet map[string]net.Listener
	// registry is the registry's address.
	registry     string
	stopRegistry func()
}

func startEnvoy(t *testing.T, flags ...string) *envoy {
	return startEditedEnvoy(t, strings.NewReplacer(), flags...)
}

func startEditedEnvoy(t *testing.T, edits *strings.Replacer, flags ...string) *envoy {
	objects := charttest.Example("exchange").Render(t, "ix", flags...)
	// t.TempDir may be too long for a socket's path.
	folder, err := os.MkdirTemp("", "envoy")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, os.RemoveAll(folder)) })
	e := &envoy{folder: folder, objects: objects, registry: ports.Reserve(t).String()}

	local := strings.NewReplacer("/etc/ixward", folder, "/run/ixward", folder)
	files := charttest.Get[corev1.ConfigMap](t, objects, "ConfigMap", "ixward-envoy").Data
	for name, text := range files {
		files[name] = local.Replace(edits.Replace(text))
	}
	for pattern, address := range map[string]string{
		`"::", port_value: 8443, ipv4_compat: true`:  "127.0.0.1:0",
		`"::", port_value: 9179, ipv4_compat: true`:  "127.0.0.2:0",
		`"ixward-registry.ix.svc", port_value: 8443`: e.registry,
	} {
		require.Contains(t, files["envoy.yaml"], pattern)
		files["envoy.yaml"] = strings.Replace(files["envoy.yaml"], pattern, strings.Replace(address, ":", ", port_value: ", 1), 1)
	}
	for pair := range v1alpha1.MaxPairs {
		e.routeServers = append(e.routeServers, charttest.Listen(t))
		service := fmt.Sprintf(`"ixward-route-server.ix.svc","port_value":%d`, 7179+pair)
		require.Contains(t, files["envoy.yaml"], service)
		local := fmt.Sprintf(`"127.0.0.1","port_value":%d`, e.routeServers[pair].Addr().(*net.TCPAddr).Port)
		files["envoy.yaml"] = strings.Replace(files["envoy.yaml"], service, local, 1)
	}
	e.fleet = map[string]net.Listener{}
	for _, service := range regexp.MustCompile(`"ixward-(filter|placement|splitbox)\.ix\.svc","port_value":(\d+)`).FindAllStringSubmatch(files["envoy.yaml"], -1) {
		listener := charttest.Listen(t)
		e.fleet[service[1]+":"+service[2]] = listener
		local := fmt.Sprintf(`"127.0.0.1","port_value":%d`, listener.Addr().(*net.TCPAddr).Port)
		files["envoy.yaml"] = strings.Replace(files["envoy.yaml"], service[0], local, 1)
	}
	charttest.Mount(t, filepath.Join(folder, "config"), files)
	e.renewPublic(t)
	e.mountInternal(t, objects)
	e.serveRegistry(t, charttest.Get[corev1.Secret](t, objects, "Secret", "ixward-registry-tls"))

	command := charttest.Get[appsv1.Deployment](t, objects, "Deployment", "ixward-envoy").Spec.Template.Spec.Containers[0].Command
	for index, word := range command {
		command[index] = local.Replace(word)
	}
	e.run(t, command)
	return e
}

func (e *envoy) run(t *testing.T, command []string) {
	var log bytes.Buffer
	process := exec.Command(charttest.Tool(command[0]), command[1:]...)
	process.Stdout, process.Stderr = &log, &log
	process.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	require.NoError(t, process.Start())
	t.Cleanup(func() {
		_ = process.Process.Kill()
		_ = process.Wait()
		if t.Failed() {
			t.Log(log.String()[max(0, log.Len()-6000):])
		}
		assert.NotRegexp(t, `(?i)\[warning\].*deprecated`, log.String())
	})

	admin := &http.Client{Transport: &http.Transport{
		DialContext: func(context.Context, string, string) (net.Conn, error) {
			return net.Dial("unix", filepath.Join(e.folder, "admin.sock"))
		},
	}}
	charttest.Eventually(t, func(t *assert.CollectT) {
		_, listeners := get(t, admin, "http://admin/listeners")
		found := regexp.MustCompile(`public::(\S+)\nmonitoring::(\S+)`).FindStringSubmatch(listeners)
		require.NotNil(t, found, listeners)
		e.address, e.monitoring = found[1], "http://"+found[2]
		status, _ := get(t, http.DefaultClient, e.monitoring+"/ready")
		require.Equal(t, http.StatusOK, status)
	})
}

func get(t require.TestingT, client *http.Client, url string) (int, string) {
	response, err := client.Get(url)
	require.NoError(t, err)
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, string(body)
}

// serveRegistry echoes every message of every call, and shows in its headers what it was told of the caller.
func (e *envoy) serveRegistry(t *testing.T, secret *corev1.Secret) {
	echo := func(_ any, stream grpc.ServerStream) error {
		told, _ := metadata.FromIncomingContext(stream.Context())
		if err := stream.SetHeader(metadata.MD{"identity": told[identityHeader], "token": told["authorization"]}); err != nil {
			return err
		}
		for message := new(wrapperspb.BytesValue); stream.RecvMsg(message) == nil; {
			if err := stream.SendMsg(message); err != nil {
				return err
			}
		}
		return nil
	}
	server := grpc.NewServer(charttest.MutualTLS(t, secret), grpc.UnknownServiceHandler(echo), grpc.MaxRecvMsgSize(maxMessage))
	listener, err := net.Listen("tcp", e.registry)
	require.NoError(t, err)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	e.stopRegistry = server.Stop
}

// replaceRegistry restarts the registry with another certificate.
func (e *envoy) replaceRegistry(t *testing.T, secret *corev1.Secret) {
	e.stopRegistry()
	e.serveRegistry(t, secret)
}

func (e *envoy) mountInternal(t *testing.T, objects charttest.Objects) {
	charttest.Mount(t, filepath.Join(e.folder, "internal"), charttest.Get[corev1.Secret](t, objects, "Secret", "ixward-envoy-tls").Data)
}

func (e *envoy) renewPublic(t *testing.T) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	der, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(t, err)
	e.public = selfSigned(t, key, registryName)
	charttest.Mount(t, filepath.Join(e.folder, "public"), map[string]string{
		"tls.crt": toPEM("CERTIFICATE", e.public.Leaf.Raw),
		"tls.key": toPEM("PRIVATE KEY", der),
	})
}

// clientTLS trusts only the newest public certificate.
func (e *envoy) clientTLS(identity ...tls.Certificate) *tls.Config {
	roots := x509.NewCertPool()
	roots.AddCert(e.public.Leaf)
	return &tls.Config{MinVersion: tls.VersionTLS13, ServerName: registryName, RootCAs: roots, Certificates: identity}
}

// dial makes a gRPC client with this source address.
func (e *envoy) dial(t *testing.T, source string, config *tls.Config) *grpc.ClientConn {
	dialer := &net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(source)}}
	connection, err := grpc.NewClient("passthrough:///"+e.address,
		grpc.WithTransportCredentials(credentials.NewTLS(config)),
		grpc.WithContextDialer(func(ctx context.Context, address string) (net.Conn, error) {
			return dialer.DialContext(ctx, "tcp", address)
		}),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxMessage)))
	require.NoError(t, err)
	t.Cleanup(func() { _ = connection.Close() })
	return connection
}

// call makes one call with these headers, and returns what the registry was told.
func call(ctx context.Context, connection *grpc.ClientConn, headers ...string) (metadata.MD, error) {
	var told metadata.MD
	message := wrapperspb.Bytes([]byte("hello"))
	err := connection.Invoke(metadata.AppendToOutgoingContext(ctx, headers...), echoMethod, message, message, grpc.Header(&told))
	return told, err
}

// machine is the certificate of an agent or a route server.
func machine(t *testing.T) tls.Certificate {
	_, key, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	return selfSigned(t, key)
}

func selfSigned(t *testing.T, key crypto.Signer, names ...string) tls.Certificate {
	template := &x509.Certificate{DNSNames: names, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour)}
	template.Subject.CommonName = "test"
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	require.NoError(t, err)
	leaf, err := x509.ParseCertificate(der)
	require.NoError(t, err)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}
}

func toPEM(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}
