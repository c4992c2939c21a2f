package controller

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ixward/charts/charttest"
	"ixward/operators/api/v1alpha1"
	"ixward/operators/internal/specs"
	directoryv1 "ixward/proto/go/directory/v1"
	placementv1 "ixward/proto/go/placement/v1"
	registryv1 "ixward/proto/go/registry/v1"
)

func (r *registry) SetFilterFleet(_ context.Context, request *registryv1.SetFilterFleetRequest) (*registryv1.SetFilterFleetResponse, error) {
	r.Lock()
	defer r.Unlock()
	r.fleet = request.GetFleet()
	return &registryv1.SetFilterFleetResponse{Listed: true}, r.failure
}

func (r *registry) listed() *directoryv1.FilterFleet {
	r.Lock()
	defer r.Unlock()
	return r.fleet
}

// placement states the demand that it is given, and is unavailable without one.
type placement struct {
	placementv1.UnimplementedDemandServiceServer
	atomic.Pointer[placementv1.GetDemandResponse]
}

func (p *placement) GetDemand(context.Context, *placementv1.GetDemandRequest) (*placementv1.GetDemandResponse, error) {
	if demand := p.Load(); demand != nil {
		return demand, nil
	}
	return nil, status.Error(codes.Unavailable, "no round yet")
}

func (p *placement) state(missing uint32, instances ...*placementv1.InstanceLoad) {
	p.Store(&placementv1.GetDemandResponse{Missing: missing, Instances: instances})
}

func holding(slot specs.Slot, slices uint32) *placementv1.InstanceLoad {
	return &placementv1.InstanceLoad{Endpoint: slot.Endpoint("filter.exchange.example:443"), Slices: slices}
}

func (d *domain) startPlacement() {
	listener, server := charttest.Listen(d.T), grpc.NewServer()
	d.placement, d.config.Placement = &placement{}, listener.Addr().String()
	placementv1.RegisterDemandServiceServer(server, d.placement)
	go func() { _ = server.Serve(listener) }()
	d.Cleanup(server.Stop)
}

func theFleet() *v1alpha1.FilterFleet {
	return &v1alpha1.FilterFleet{ObjectMeta: metav1.ObjectMeta{Name: v1alpha1.FilterFleetName}}
}

// createFleet makes the chart's FilterFleet, with the defaults that Helm would leave to the API server.
func (d *domain) createFleet() {
	d.create(charttest.Get[v1alpha1.FilterFleet](d.T, d.objects, "FilterFleet", v1alpha1.FilterFleetName))
}

// startFleet has an operator bring up the chart's FilterFleet, in a namespace that admits its pods.
func (d *domain) startFleet() *v1alpha1.FilterFleet {
	d.admitPrivileged()
	d.startOperator()
	d.createFleet()
	fleet, _ := d.awaitFleet(v1alpha1.Registered, "Listed", "")
	return fleet
}

func (d *domain) changeFleet(spec string) {
	require.NoError(d, d.patch(theFleet(), `{"spec": `+spec+`}`))
}

func (d *domain) awaitFleet(kind, reason, text string) (fleet *v1alpha1.FilterFleet, message string) {
	d.Helper()
	fleet = theFleet()
	return fleet, d.awaitCondition(fleet, kind, reason, text)
}

func (d *domain) awaitSlot(slot specs.Slot, state v1alpha1.InstanceState) {
	d.Helper()
	charttest.Eventually(d.T, func(t *assert.CollectT) {
		fleet := theFleet()
		require.NoError(t, d.read(fleet))
		reached := func(s v1alpha1.SlotStatus) bool { return s.Number == int32(slot) && s.State == state }
		assert.True(t, slices.ContainsFunc(fleet.Status.Slots, reached), "%+v", fleet.Status)
	})
}
