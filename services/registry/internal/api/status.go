package api

import (
	"context"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	pb "ixward/proto/go/registry/v1"
	"ixward/services/registry/internal/cosign"
	"ixward/services/registry/internal/directory"
	"ixward/services/registry/internal/link"
	"ixward/services/registry/internal/store"
)

func (s *Service) ListDisputes(ctx context.Context, request *pb.ListDisputesRequest) (*pb.ListDisputesResponse, error) {
	view, err := s.store.Fresh(ctx)
	if err != nil {
		return nil, err
	}
	who := callerOf(ctx)
	disputes, next, err := page(request, view.Agreement().Disputes, cosign.DisputeOrder, func(d *pb.Dispute) bool { return who.sees(d.Asn) })
	return &pb.ListDisputesResponse{Disputes: disputes, NextPageToken: next}, err
}

var operators = [2]pb.Operator{pb.Operator_OPERATOR_EXCHANGE, pb.Operator_OPERATOR_PARTNER}

func (s *Service) GetStatus(ctx context.Context, _ *pb.GetStatusRequest) (*pb.GetStatusResponse, error) {
	view, err := s.store.Fresh(ctx)
	if err != nil {
		view = s.store.Current()
	}
	operator, health, published := s.store.Operator, s.store.Health(), view.Publication
	response := &pb.GetStatusResponse{
		Role:             operators[operator.Side],
		Time:             uint64(time.Now().Unix()),
		RouteServerAsn:   operator.Settings.RouteServerASN,
		ExchangeKeys:     directory.RawKeys(published.Chains[directory.Exchange]),
		PartnerKeys:      directory.RawKeys(published.Chains[directory.Partner]),
		Database:         &pb.Condition{Ok: health.Err == nil, LastOk: uint64(max(health.LastOK.Unix(), 0))},
		Peer:             link.Condition(ctx, s.store),
		DirectoryVersion: published.Directory.Version,
		DirectoryExpires: uint64(published.Directory.Expires),
		RouteServers:     describeServers(view),
		Members:          uint32(len(view.Members)),
		Ports:            uint32(len(view.Ports)),
		EnrolledPorts:    uint32(len(view.Claims[operator.Side].Ports)),
		ListedPorts:      uint32(len(published.Directory.Members)),
		Disputes:         uint32(len(view.Agreement().Disputes)),
	}
	if health.Err != nil {
		response.Database.Error = strings.ToValidUTF8(strings.Join(strings.Fields(health.Err.Error()), " "), "?")
	}
	for _, condition := range []*pb.Condition{response.Database, response.Peer} {
		if !condition.Ok && !callerOf(ctx).sees(0) {
			condition.Error = "the operator can see why"
		}
	}
	return response, nil
}

func (s *Service) registerMetrics(registerer prometheus.Registerer) {
	metrics := promauto.With(prometheus.WrapRegistererWithPrefix("ixward_registry_", registerer))
	s.calls = metrics.NewCounterVec(prometheus.CounterOpts{Name: "calls_total", Help: "Unary calls answered, and all calls refused."}, []string{"method", "code"})
	s.streams = metrics.NewGauge(prometheus.GaugeOpts{Name: "streams", Help: "Open streams."})
	gauge := func(name, help string, value func(*store.View) int64) {
		metrics.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 { return float64(value(s.store.Current())) })
	}
	one := map[bool]int64{true: 1}
	gauge("database_up", "1 while the database works.", func(*store.View) int64 { return one[s.store.Health().Err == nil] })
	gauge("peer_up", "1 while co-signing works.", func(*store.View) int64 { return one[link.Condition(context.Background(), s.store).Ok] })
	gauge("directory_version", "The published version.", func(v *store.View) int64 { return int64(v.Publication.Directory.Version) })
	gauge("directory_expiry_timestamp_seconds", "When it expires.", func(v *store.View) int64 { return v.Publication.Directory.Expires })
	gauge("positions", "Positions given out.", func(v *store.View) int64 { return int64(v.Publication.Directory.Width) })
	gauge("listed_ports", "Ports in the directory.", func(v *store.View) int64 { return int64(len(v.Publication.Directory.Members)) })
	gauge("classic_ports", "Classic ports in the directory.", func(v *store.View) int64 { return int64(len(v.Publication.Directory.Classic)) })
	gauge("surelink_ports", "Ports in the directory that have a surelink endpoint.", func(v *store.View) (ports int64) {
		for _, port := range v.Publication.Directory.Members {
			ports += one[len(port.Endpoints) > 0]
		}
		return ports
	})
	gauge("disputes", "Records on which the operators differ.", func(v *store.View) int64 { return int64(len(v.Agreement().Disputes)) })
}
