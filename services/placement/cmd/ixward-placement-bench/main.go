// Command ixward-placement-bench is the `placement` benchmark. See docs/placement.md.
package main

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"slices"
	"time"

	"ixward/services/placement/internal/plan"
	"ixward/services/placement/internal/plantest"
)

const (
	paperSeconds = 40
	runs         = 5
	alpha        = 1
	// A fast plan counts only if its objective is this close to that of a perfectly even load.
	worstGap = 0.052
)

type figure struct {
	Name           string  `json:"name"`
	Ours           float64 `json:"ours"`
	Baseline       float64 `json:"baseline"`
	Unit           string  `json:"unit"`
	Advantage      float64 `json:"advantage"`
	BaselineSource string  `json:"baseline_source"`
}

func main() {
	if len(os.Args) > 1 {
		fmt.Fprintln(os.Stderr, "usage: ixward-placement-bench")
		os.Exit(2)
	}
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "placement:", err)
		os.Exit(1)
	}
}

func run() error {
	planner, err := plan.New(alpha)
	if err != nil {
		return err
	}
	seconds, err := measure(planner, 1)
	if err != nil {
		return err
	}
	// The paper has no figure for this size.
	if _, err := measure(planner, 10); err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(figure{
		Name: "placement", Ours: math.Round(seconds*1e5) / 1e5, Baseline: paperSeconds, Unit: "s",
		Advantage: math.Round(paperSeconds/seconds*100) / 100, BaselineSource: "the VIF paper, stated",
	})
}

// measure gives the median time to plan from nothing, over several workloads.
func measure(planner plan.Planner, scale int) (float64, error) {
	var first, again []float64
	var gap float64
	var changed int
	var c plantest.Case
	for seed := range runs {
		random := plantest.Random(seed)
		c = plantest.Paper(random, scale)
		p, peaks, seconds, err := timed(planner, c)
		if err != nil {
			return 0, err
		}
		if gap = max(gap, peaks.Objective(alpha)/c.Even().Objective(alpha)-1); gap > worstGap {
			return 0, fmt.Errorf("the plan's objective is %.1f%% above its lower bound", 100*gap)
		}
		first = append(first, seconds)

		c = c.After(p)
		c.Drift(random, 0.1)
		if p, _, seconds, err = timed(planner, c); err != nil {
			return 0, err
		}
		again, changed = append(again, seconds), max(changed, c.Changed(p))
	}
	fmt.Fprintf(os.Stderr, "placement: %d slices on %d instances in %.3f s, at most %.2f%% above the lower bound; "+
		"after 10%% drift, %.3f s and at most %d changed\n", len(c.Slices), len(c.Instances), median(first), 100*gap, median(again), changed)
	return median(first), nil
}

// timed plans a case, and checks that every slice is placed within every constraint.
func timed(planner plan.Planner, c plantest.Case) (plan.Plan, plantest.Peaks, float64, error) {
	started := time.Now()
	p := planner.Plan(c.Instances, c.Slices)
	seconds := time.Since(started).Seconds()
	peaks, err := c.Check(p)
	if index := slices.IndexFunc(p.Outcomes, func(o plan.Outcome) bool { return o.Problem != nil }); index >= 0 {
		err = fmt.Errorf("slice %d: %w", index, p.Outcomes[index].Problem)
	}
	if len(p.Overloaded) > 0 {
		err = fmt.Errorf("%d instances are overloaded", len(p.Overloaded))
	}
	return p, peaks, seconds, err
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
