package main

import (
	"strconv"

	"github.com/grafana/grafana-foundation-sdk/go/cog"
	"github.com/grafana/grafana-foundation-sdk/go/common"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
	"github.com/grafana/grafana-foundation-sdk/go/prometheus"
	"github.com/grafana/grafana-foundation-sdk/go/stat"
	"github.com/grafana/grafana-foundation-sdk/go/statetimeline"
	"github.com/grafana/grafana-foundation-sdk/go/table"
	"github.com/grafana/grafana-foundation-sdk/go/timeseries"
)

// Grafana's names for colours and units.
const (
	green, orange, red, blue, plain = "green", "orange", "red", "blue", "text"

	count, seconds, ratio, size    = "short", "s", "percentunit", "bytes"
	packetRate, bitRate, eventRate = "pps", "bps", "cps"
)

const tileHeight, graphHeight = 4, 8

type panel struct {
	height uint32
	cog.Builder[dashboard.Panel]
}

// state is what a value stands for. A list of them starts at 0.
type state struct{ word, colour string }

func yesOrNo(yes, no string) []state { return []state{{no, red}, {yes, green}} }

func mappings(states []state) []dashboard.ValueMapping {
	options := map[string]dashboard.ValueMappingResult{}
	for value, each := range states {
		options[strconv.Itoa(value)] = dashboard.ValueMappingResult{Text: &each.word, Color: &each.colour, Index: new(int32(value))}
	}
	return []dashboard.ValueMapping{{ValueMap: &dashboard.ValueMap{Type: dashboard.MappingTypeValueToText, Options: options}}}
}

func colours(lowest string, steps ...dashboard.Threshold) *dashboard.ThresholdsConfigBuilder {
	return dashboard.NewThresholdsConfigBuilder().Mode(dashboard.ThresholdsModeAbsolute).
		Steps(append([]dashboard.Threshold{{Color: lowest}}, steps...))
}

func from(value float64, colour string) dashboard.Threshold {
	return dashboard.Threshold{Value: &value, Color: colour}
}

// tile asks for the present value alone: the last one in a range would outlive its process.
func tile(title, about, expression string) *stat.PanelBuilder {
	return stat.NewPanelBuilder().Title(title).Description(about).Datasource(datasource).
		WithTarget(query{expression, title}.target(0).Instant()).
		ReduceOptions(common.NewReduceDataOptionsBuilder().Calcs([]string{"lastNotNull"})).
		Orientation(common.VizOrientationAuto).GraphMode(common.BigValueGraphModeNone).
		ColorMode(common.BigValueColorModeValue).TextMode(common.BigValueTextModeValue).
		Thresholds(colours(plain))
}

// figure is neither good nor bad.
func figure(title, about, expression string) panel {
	return panel{tileHeight, tile(title, about, expression).Unit(count)}
}

// faults should be 0. Grafana gives the lowest step's colour to a missing value, which must not look healthy.
func faults(title, about, expression, colour string) panel {
	return panel{tileHeight, tile(title, about, expression).Decimals(0).Thresholds(colours(plain, from(0, green), from(0.5, colour)))}
}

// remaining is a time that should not fall below a limit.
func remaining(title, about, expression string, limit float64) panel {
	return panel{tileHeight, tile(title, about, expression).Unit(seconds).Thresholds(colours(red, from(limit, green)))}
}

func status(title, about, expression string, states []state) panel {
	return panel{tileHeight, tile(title, about, expression).Mappings(mappings(states))}
}

// attestation takes an expression that is 1 if anything is simulated.
func attestation(expression, otherwise string) panel {
	const about = "A simulated enclave is an ordinary process: the exchange can read its rules and forge its audits."
	return status("Filter's attestation", about, expression, []state{{otherwise, green}, {"SIMULATED", orange}})
}

func graph(title, about, unit string, queries ...query) panel {
	built := timeseries.NewPanelBuilder().Title(title).Description(about).Datasource(datasource).
		Unit(unit).AxisSoftMin(0).FillOpacity(8).ShowPoints(common.VisibilityModeAuto).
		ColorScheme(dashboard.NewFieldColorBuilder().Mode(dashboard.FieldColorModeIdPaletteClassic)).
		Tooltip(common.NewVizTooltipOptionsBuilder().Mode(common.TooltipDisplayModeMulti).Sort(common.SortOrderDescending)).
		Legend(common.NewVizLegendOptionsBuilder().ShowLegend(true).
			DisplayMode(common.LegendDisplayModeList).Placement(common.LegendPlacementBottom).Calcs([]string{}))
	for index, each := range queries {
		built.WithTarget(each.target(index).Range())
	}
	return panel{graphHeight, built}
}

// timeline has a coloured bar for each series.
func timeline(title, about string, states []state, queries ...query) panel {
	built := statetimeline.NewPanelBuilder().Title(title).Description(about).Datasource(datasource).
		Mappings(mappings(states)).MergeValues(true).ShowValue(common.VisibilityModeAuto).
		// With colours by threshold, Grafana would show the thresholds' ranges in place of the words.
		ColorScheme(dashboard.NewFieldColorBuilder().Mode(dashboard.FieldColorModeIdFixed).FixedColor(plain)).
		Tooltip(common.NewVizTooltipOptionsBuilder().Mode(common.TooltipDisplayModeSingle).Sort(common.SortOrderNone)).
		Legend(common.NewVizLegendOptionsBuilder().ShowLegend(false).
			DisplayMode(common.LegendDisplayModeList).Placement(common.LegendPlacementBottom).Calcs([]string{}))
	for index, each := range queries {
		built.WithTarget(each.target(index).Range())
	}
	return panel{graphHeight, built}
}

// list has a column for each label, and one for the value.
func list(title, about, whenEmpty, value, unit string, rows query) panel {
	return panel{graphHeight, table.NewPanelBuilder().Title(title).Description(about).Datasource(datasource).
		WithTarget(rows.target(0).Instant().Format(prometheus.PromQueryFormatTable)).NoValue(whenEmpty).
		OverrideByName(value, []dashboard.DynamicConfigValue{{Id: "unit", Value: unit}}).
		WithTransformation(dashboard.DataTransformerConfig{Id: "organize", Options: map[string]any{
			"excludeByName": map[string]bool{"Time": true},
			"renameByName":  map[string]string{"Value": value},
		}})}
}

func alertsAndProcesses() line {
	return beside(
		list("Firing alerts", "Each has an entry of its name in docs/runbook.md.", "No alert is firing", "alerts", count,
			by("alertname, severity", `ALERTS{alertstate="firing", alertname=~"Ixward.+"}`)),
		timeline("Processes", "Whether each answers Prometheus.", yesOrNo("Up", "Down"), by("job, pod", `up{job=~"ixward-.+"}`)),
	)
}

func processesDown() panel {
	return faults("Processes down", "Those that do not answer Prometheus.", `sum(1 - up{job=~"ixward-.+"})`, red)
}
