package main

import (
	"fmt"

	"github.com/grafana/grafana-foundation-sdk/go/common"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
	"github.com/grafana/grafana-foundation-sdk/go/text"
)

const columns = 24

var datasource = common.DataSourceRef{Type: new("prometheus"), Uid: new("${datasource}")}

// audience is the staff of one kind of trust domain.
type audience struct {
	// It starts the titles, and is the tag by which the boards link to each other.
	name string
	// A job that each of their namespaces has.
	job    string
	boards []board
}

type board struct {
	name, title string
	// Who can see what, in Markdown.
	whoSees string
	lines   []line
}

// line is panels that share the width equally, under a heading unless that is empty.
type line struct {
	heading string
	panels  []panel
}

func under(heading string, panels ...panel) line { return line{heading, panels} }

func beside(panels ...panel) line { return line{panels: panels} }

func (b board) build(uid string, readers audience) (dashboard.Dashboard, error) {
	namespaces := fmt.Sprintf(`label_values(up{job=%q}, namespace)`, readers.job)
	// The classic schema, because sidecars and Grafanas before 12 load no other.
	built, err := dashboard.NewDashboardBuilder(readers.name+" / "+b.title).
		Uid(uid).Tags([]string{readers.name}).Readonly().
		Time("now-1h", "now").Refresh("30s").Tooltip(dashboard.DashboardCursorSyncCrosshair).
		Link(dashboard.NewDashboardLinkBuilder("Dashboards").
			Type(dashboard.DashboardLinkTypeDashboards).Tags([]string{readers.name}).IncludeVars(true).KeepTime(true)).
		WithVariable(dashboard.NewDatasourceVariableBuilder("datasource").Label("Prometheus").Type("prometheus")).
		WithVariable(dashboard.NewQueryVariableBuilder("namespace").Label("Namespace").Datasource(datasource).
			Query(dashboard.StringOrMap{String: &namespaces}).
			Refresh(dashboard.VariableRefreshOnTimeRangeChanged).Sort(dashboard.VariableSortAlphabeticalAsc)).
		Build()
	if err != nil {
		return built, err
	}
	// The builder's default hides the links in a menu.
	built.Links[0].Placement = nil

	note := panel{3, text.NewPanelBuilder().Title("Who can see what").Mode(text.TextModeMarkdown).Content(b.whoSees)}
	var top uint32
	for _, each := range append([]line{beside(note)}, b.lines...) {
		if each.heading != "" {
			row, err := dashboard.NewRowBuilder(each.heading).Id(uint32(len(built.Panels) + 1)).
				GridPos(dashboard.GridPos{Y: top, W: columns, H: 1}).Build()
			if err != nil {
				return built, err
			}
			row.Panels = []dashboard.Panel{}
			built.Panels = append(built.Panels, dashboard.PanelOrRowPanel{RowPanel: &row})
			top++
		}
		count, height := uint32(len(each.panels)), each.panels[0].height
		for index, shown := range each.panels {
			placed, err := shown.Build()
			if err != nil {
				return built, err
			}
			left, right := uint32(index)*columns/count, uint32(index+1)*columns/count
			placed.Id = new(uint32(len(built.Panels) + 1))
			placed.GridPos = &dashboard.GridPos{X: left, Y: top, W: right - left, H: height}
			built.Panels = append(built.Panels, dashboard.PanelOrRowPanel{Panel: &placed})
		}
		top += height
	}
	return built, nil
}
