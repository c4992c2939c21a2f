package main

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/grafana/grafana-foundation-sdk/go/prometheus"
)

// Envoy's labels start with envoy_ too.
var metricName = regexp.MustCompile(`\b(ixward_\w+|envoy_(server|http_downstream)_\w+|up|ALERTS)\b`)

// query is PromQL for all namespaces, and its legend.
type query struct{ expression, legend string }

// target narrows each selector to the chosen namespace, so that no graph mixes two trust domains.
func (q query) target(index int) *prometheus.DataqueryBuilder {
	const scope = `{namespace="$namespace"`
	marked := metricName.ReplaceAllStringFunc(q.expression, func(name string) string { return name + scope + "}" })
	return prometheus.NewDataqueryBuilder().RefId(string(rune('A' + index))).Datasource(datasource).
		Expr(strings.ReplaceAll(marked, scope+"}{", scope+", ")).LegendFormat(q.legend)
}

// by has one line for each combination of labels, named by their values.
func by(labels, expression string) query {
	return query{
		fmt.Sprintf("sum by (%s) (%s)", labels, expression),
		"{{" + strings.ReplaceAll(labels, ", ", "}} {{") + "}}",
	}
}

// total has one line.
func total(legend, expression string) query { return query{"sum(" + expression + ")", legend} }

// then adds a word to the legend, to tell queries with the same labels apart.
func (q query) then(word string) query { return query{q.expression, q.legend + " " + word} }

func rate(selector string) string { return "rate(" + selector + "[$__rate_interval])" }

func bits(bytes string) string { return "8 * " + rate(bytes) }

func perMinute(selector string) string { return "60 * " + rate(selector) }

// percentile is of a histogram, for each pod.
func percentile(percent int, histogram string) query {
	buckets := by("pod, le", rate(histogram+"_bucket")).expression
	return query{fmt.Sprintf("histogram_quantile(%v, %s)", float64(percent)/100, buckets), fmt.Sprintf("{{pod}} p%d", percent)}
}
