// Package upstream is placement's side of the registry. It keeps a copy on disk of all that it has from the registry
// and all that it has for it, so that no contract waits for the registry.
package upstream

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"google.golang.org/grpc"

	pb "ixward/proto/go/registry/v1"
	"ixward/services/internal/admission"
	"ixward/services/placement/internal/ledger"
	"ixward/services/placement/internal/members"
	"ixward/services/placement/internal/state"
)

const retryAfter = 2 * time.Second

// The files in the state folder.
const (
	directoryFile = "directory"
	admissionFile = "admission"
	recordsFile   = "records"
)

// Registry is safe for concurrent use.
type Registry struct {
	folder    state.Folder
	log       *slog.Logger
	list      atomic.Pointer[members.List]
	admission atomic.Pointer[admission.Rules]
	fleet     atomic.Pointer[pb.FleetStatus]
	up        *prometheus.GaugeVec

	mutex  sync.Mutex
	ledger *ledger.Ledger
	// The ledger's revision in the file, and whether the last try to write that failed. Only Record uses them.
	saved  uint64
	failed bool
}

// Open starts from the copies in a folder.
func Open(path string, registerer prometheus.Registerer, log *slog.Logger) (*Registry, error) {
	folder, err := state.Open(path)
	if err != nil {
		return nil, err
	}
	r := &Registry{folder: folder, log: log, ledger: ledger.New(nil)}
	r.list.Store(&members.List{})
	r.admission.Store(&admission.Rules{})
	r.registerMetrics(promauto.With(registerer))
	return r, errors.Join(
		state.Load(folder, directoryFile, r.acceptDirectory),
		state.Load(folder, admissionFile, func(decided *pb.WatchAdmissionResponse) error { r.acceptAdmission(decided); return nil }),
		state.Load(folder, recordsFile, func(stored *pb.RecordContractsRequest) error { r.ledger = ledger.New(stored.Records); return nil }),
	)
}

// List is the newest directory.
func (r *Registry) List() *members.List { return r.list.Load() }

// Admission is the newest quotas and stops.
func (r *Registry) Admission() *admission.Rules { return r.admission.Load() }

// task lasts until it fails. It calls works whenever the registry has answered.
type task func(ctx context.Context, client pb.RegistryServiceClient, works func()) error

// Run keeps in touch until ctx ends.
func (r *Registry) Run(ctx context.Context, dial func() (*grpc.ClientConn, error)) {
	var running sync.WaitGroup
	running.Go(func() { r.keep(ctx, dial, "directory", "the last directory stays in use", r.watchDirectory) })
	running.Go(func() { r.keep(ctx, dial, "admission", "the last quotas and stops stay in use", r.watchAdmission) })
	running.Go(func() { r.keep(ctx, dial, "records", "the records of contracts wait", r.sendRecords) })
	running.Go(func() { r.keep(ctx, dial, "fleet", "the portal lacks the instances", r.sendFleet) })
	running.Wait()
}

func (r *Registry) keep(ctx context.Context, dial func() (*grpc.ClientConn, error), name, consequence string, do task) {
	up, warned := r.up.WithLabelValues(name), ""
	for {
		conn, err := dial()
		if err == nil {
			err = do(ctx, pb.NewRegistryServiceClient(conn), func() { up.Set(1); warned = "" })
			_ = conn.Close() // It fails only if it is closed already.
		}
		if up.Set(0); ctx.Err() == nil && err.Error() != warned {
			r.log.Warn("a call to the registry fails, so "+consequence, "error", err)
			warned = err.Error()
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(retryAfter):
		}
	}
}

func (r *Registry) registerMetrics(factory promauto.Factory) {
	r.up = factory.NewGaugeVec(prometheus.GaugeOpts{Name: "registry_up", Help: "1 for each kind of call to the registry that works."}, []string{"call"})
	read := func(value func() int) func() float64 {
		return func() float64 {
			r.mutex.Lock()
			defer r.mutex.Unlock()
			return float64(value())
		}
	}
	factory.NewGaugeFunc(prometheus.GaugeOpts{Name: "records_unsent", Help: "Contracts whose latest state the registry lacks."},
		read(func() int { return len(r.ledger.Unsent()) }))
	factory.NewCounterFunc(prometheus.CounterOpts{Name: "records_dropped_total", Help: "Ended contracts and violations for which a port's backlog had no room."},
		read(func() int { return r.ledger.Dropped }))
	factory.NewCounterFunc(prometheus.CounterOpts{Name: "violations_total", Help: "Violations that members' audits have reported."},
		read(func() int { return r.ledger.Violations }))
}
