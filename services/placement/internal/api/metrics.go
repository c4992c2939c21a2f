package api

import (
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	pb "ixward/proto/go/placement/v1"
)

type metrics struct {
	duration                   prometheus.Histogram
	missing                    prometheus.Gauge
	instances, spare, problems *prometheus.GaugeVec
	contracts                  prometheus.Gauge
}

func newMetrics(registerer prometheus.Registerer) metrics {
	factory := promauto.With(registerer)
	gauge := func(name, help string) prometheus.GaugeOpts { return prometheus.GaugeOpts{Name: name, Help: help} }
	return metrics{
		duration:  factory.NewHistogram(prometheus.HistogramOpts{Name: "round_seconds", Help: "The time that a round takes."}),
		missing:   factory.NewGauge(gauge("instances_missing", "How many more instances the load needs.")),
		instances: factory.NewGaugeVec(gauge("instances", "Live instances, and those of them that are overloaded or drained."), []string{"state"}),
		spare:     factory.NewGaugeVec(gauge("instance_spare", "1 for each instance that the fleet can do without."), []string{"endpoint"}),
		contracts: factory.NewGauge(gauge("contracts", "The contracts that agents have reported.")),
		problems:  factory.NewGaugeVec(gauge("contract_problems", "Contracts that are refused, or do not run as asked."), []string{"problem"}),
	}
}

func (m metrics) record(r *round, taken time.Duration) {
	m.duration.Observe(taken.Seconds())
	m.missing.Set(float64(r.Demand.More))
	m.instances.WithLabelValues("live").Set(float64(len(r.Grants)))
	m.instances.WithLabelValues("overloaded").Set(float64(len(r.Overloaded)))
	m.instances.WithLabelValues("drained").Set(float64(len(r.Drained)))
	m.spare.Reset()
	for _, id := range r.Demand.Spare {
		m.spare.WithLabelValues(r.filters[id].Endpoint).Set(1)
	}
	counts, contracts := map[pb.Problem]int{}, 0
	for _, assignments := range r.Assignments {
		for _, assignment := range assignments {
			if contracts++; assignment.Problem != nil {
				counts[problem(assignment.Problem)]++
			}
		}
	}
	m.contracts.Set(float64(contracts))
	for kind := range problems {
		m.problems.WithLabelValues(strings.ToLower(strings.TrimPrefix(kind.String(), "PROBLEM_"))).Set(float64(counts[kind]))
	}
}
