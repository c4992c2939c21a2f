// Package program is what the Go services share: their command line, configuration file and monitoring.
package program

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.yaml.in/yaml/v3"
	"google.golang.org/grpc"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/reflection"

	"ixward/services/internal/files"
)

// Addresses are where a service listens.
type Addresses struct {
	Listen string `yaml:"listen"`
	// Empty for none.
	Monitoring string `yaml:"monitoring"`
}

// Server serves until ctx ends. monitoring may be nil.
type Server interface {
	Run(ctx context.Context, listener, monitoring net.Listener) error
}

// Prepare makes a server from its configuration file.
type Prepare func(path string, log *slog.Logger) (Server, Addresses, error)

// Main runs a server until a signal ends it.
func Main(name string, prepare Prepare) {
	path := flag.String("config", "", "the configuration `file`")
	flag.Parse()
	if *path == "" || flag.NArg() != 0 {
		fmt.Fprintf(os.Stderr, "usage: %s --config FILE\n", name)
		os.Exit(2)
	}
	limitMemory("/sys/fs/cgroup/memory.max")
	log := slog.New(slog.NewJSONHandler(os.Stderr, nil))
	if err := run(prepare, *path, log); err != nil {
		log.Error(name+" cannot run", "error", err)
		os.Exit(1)
	}
}

func run(prepare Prepare, path string, log *slog.Logger) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	server, addresses, err := prepare(path, log)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", addresses.Listen)
	if err != nil {
		return err
	}
	var monitoring net.Listener
	if addresses.Monitoring != "" {
		if monitoring, err = net.Listen("tcp", addresses.Monitoring); err != nil {
			return err
		}
	}
	return server.Run(ctx, listener, monitoring)
}

// ReadConfig reads YAML over the defaults in config. An unknown key is an error, and so is a second document.
func ReadConfig(path string, config any) error {
	text, err := files.Read(path)
	if err != nil {
		return err
	}
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	if err := decoder.Decode(config); err != nil && !errors.Is(err, io.EOF) {
		return fmt.Errorf("%s: %w", path, err)
	}
	for {
		var rest any
		if err := decoder.Decode(&rest); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil || rest != nil {
			return fmt.Errorf("%s: it has a second YAML document: remove the line `---` or `...` before it", path)
		}
	}
}

// Resolve makes relative paths start at the configuration file's folder.
func Resolve(config string, paths ...*string) {
	for _, path := range paths {
		if *path != "" && !filepath.IsAbs(*path) {
			*path = filepath.Join(filepath.Dir(config), *path)
		}
	}
}

// NewMetrics starts with those of the process.
func NewMetrics() *prometheus.Registry {
	metrics := prometheus.NewRegistry()
	metrics.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return metrics
}

// Monitor serves /metrics, and over gRPC health, reflection and whatever else is registered with services.
func Monitor(metrics prometheus.Gatherer, health healthpb.HealthServer, services *grpc.Server) http.Handler {
	healthpb.RegisterHealthServer(services, health)
	reflection.Register(services)
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(metrics, promhttp.HandlerOpts{}))
	for name := range services.GetServiceInfo() {
		mux.Handle("POST /"+name+"/", services)
	}
	return mux
}
