package front

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"time"

	"go.yaml.in/yaml/v3"
)

const startLimit = 2 * time.Minute

// Each is one line. Only a cluster can resolve their names, and the lab's agents dial the route servers themselves.
var passThroughs = regexp.MustCompile(`(?m)^.*(tcp_proxy|"ixward-route-server\.).*\n`)

// render gives the files of Envoy's ConfigMap, as the chart makes them.
func render(ctx context.Context, o Options, f *Front) (map[string]string, error) {
	examples := filepath.Join(o.Repository, "charts", "testdata")
	arguments := []string{
		"template",
		filepath.Join(o.Repository, "charts", "ixward"),
		"--namespace=lab",
		"--kube-version=1.34.0",
		"--show-only=templates/envoy.yaml",
		"--values=" + filepath.Join(examples, "operators.yaml"),
		"--values=" + filepath.Join(examples, "exchange.yaml"),
		"--set-file=oidc.ca=" + f.Certificate,
	}
	for _, value := range append([]string{
		"role=" + o.Role, "portal.endpoint=" + strings.TrimPrefix(f.URL, "https://"),
		"oidc.issuer=" + f.oidc.Issuer(), "oidc.jwksURI=" + f.oidc.JWKSEndpoint(), "oidc.audience=" + f.oidc.ClientID,
	}, o.Values...) {
		arguments = append(arguments, "--set="+value)
	}
	helm := tool(ctx, o, "helm", arguments...)
	helm.Stderr = os.Stderr
	output, err := helm.Output()
	if err != nil {
		return nil, fmt.Errorf("cannot render the chart: %w", err)
	}
	for documents := yaml.NewDecoder(bytes.NewReader(output)); ; {
		var object struct{ Data map[string]string }
		if err := documents.Decode(&object); err != nil || object.Data != nil {
			return object.Data, err
		}
	}
}

// localise changes only paths and addresses.
func localise(o Options, files map[string]string) error {
	ca, err := filepath.Abs(o.RegistryCA)
	if err != nil {
		return err
	}
	config := passThroughs.ReplaceAllString(files["envoy.yaml"], "")
	for written, address := range map[string]netip.AddrPort{
		`"::", port_value: 8443, ipv4_compat: true`:   o.Portal,
		`"::", port_value: 9179, ipv4_compat: true`:   o.Monitoring,
		`"ixward-registry.lab.svc", port_value: 8443`: o.Registry,
	} {
		if !strings.Contains(config, written) {
			return fmt.Errorf("the chart's configuration of Envoy no longer has the address %s", written)
		}
		config = strings.Replace(config, written, fmt.Sprintf("%q, port_value: %d", address.Addr(), address.Port()), 1)
	}
	files["envoy.yaml"] = config
	certificates := filepath.Join(o.Folder, "tls")
	paths := strings.NewReplacer(
		"/etc/ixward/internal/ca.crt", ca, "/etc/ixward/internal", certificates, "/etc/ixward/public", certificates,
		"/etc/ixward/portal", certificates, "/etc/ixward", o.Folder, "/run/ixward", o.Folder)
	for name, text := range files {
		err = errors.Join(
			err,
			os.WriteFile(filepath.Join(o.Folder, "config", name), []byte(paths.Replace(text)), 0o600),
		)
	}
	return err
}

func tool(ctx context.Context, o Options, name string, arguments ...string) *exec.Cmd {
	program := filepath.Join(o.Repository, ".tools", "bin", name)
	command := exec.CommandContext(ctx, program, arguments...) //nolint:gosec // There is no shell.
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return command
}

func startEnvoy(ctx context.Context, o Options, f *Front) (wait func() error, err error) {
	files, err := render(ctx, o, f)
	if err == nil {
		err = localise(o, files)
	}
	if err != nil {
		return nil, err
	}
	log, err := os.Create(filepath.Join(o.Folder, "envoy.log"))
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }() // Envoy has its own copy.
	envoy := tool(
		ctx,
		o,
		"envoy",
		"--config-path",
		filepath.Join(o.Folder, "config", "envoy.yaml"),
		"--concurrency",
		"2",
		"--disable-hot-restart",
	)
	envoy.Stdout, envoy.Stderr = log, log
	if err := envoy.Start(); err != nil {
		return nil, err
	}
	ended := make(chan error, 1)
	go func() { ended <- errors.Join(fmt.Errorf("envoy has ended: see %s", log.Name()), envoy.Wait()) }()
	for limit := time.After(startLimit); !isReady(o.Monitoring); {
		select {
		case err := <-ended:
			return nil, err
		case <-limit:
			return nil, fmt.Errorf("envoy did not become ready: see %s", log.Name())
		case <-time.After(50 * time.Millisecond):
		}
	}
	return func() error {
		if err := <-ended; ctx.Err() == nil {
			return err
		}
		return nil
	}, nil
}

func isReady(monitoring netip.AddrPort) bool {
	response, err := (&http.Client{Timeout: time.Second}).Get("http://" + monitoring.String() + "/ready")
	return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
}
