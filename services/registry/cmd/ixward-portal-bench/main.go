// Command ixward-portal-bench is the `portal` benchmark. Run it from the repository's root. See docs/registry.md.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"ixward/services/registry/internal/pgtest"
)

const (
	target = 300 * time.Millisecond
	// PostgreSQL may change to a generic plan after the fifth on a connection.
	runs = 20
)

type figure struct {
	Name           string  `json:"name"`
	Ours           float64 `json:"ours"`
	Baseline       int64   `json:"baseline"`
	Unit           string  `json:"unit"`
	Advantage      float64 `json:"advantage"`
	BaselineSource string  `json:"baseline_source"`
}

// failure ends the benchmark by a panic, which keeps its many steps short and still lets it clean up.
type failure struct{ error }

func check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func main() {
	defer func() {
		switch reason := recover().(type) {
		case nil:
		case failure:
			fmt.Fprintln(os.Stderr, "portal:", reason)
			os.Exit(1)
		default:
			panic(reason)
		}
	}()
	started := time.Now()
	folder := must(os.MkdirTemp("", "ixward-portal-"))
	defer func() { check(os.RemoveAll(folder)) }()
	postgres := must(pgtest.New())
	defer func() { check(postgres.Close()) }()
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	e := &exchange{ctx: ctx, folder: folder}
	defer e.running.Wait()
	defer stop()
	e.start(postgres)
	e.fill()
	fmt.Fprintf(
		os.Stderr,
		"portal: set up in %.0f s\n%-52s %9s %9s\n",
		time.Since(started).Seconds(),
		"call",
		"median ms",
		"worst ms",
	)

	var worst time.Duration
	for _, each := range e.calls() {
		times := each.measure()
		fmt.Fprintf(
			os.Stderr,
			"%-52s %9.1f %9.1f\n",
			each.name,
			milliseconds(times[runs/2]),
			milliseconds(times[runs-1]),
		)
		worst = max(worst, times[runs-1])
	}
	check(json.NewEncoder(os.Stdout).Encode(figure{
		Name:     "portal",
		Ours:     milliseconds(worst),
		Baseline: target.Milliseconds(),
		Unit:     "ms",
		Advantage: math.Round(
			100*target.Seconds()/worst.Seconds(),
		) / 100,
		BaselineSource: "the target for a page or a search",
	}))
}

func milliseconds(duration time.Duration) float64 { return math.Round(duration.Seconds()*1e4) / 10 }

// measure checks every answer, and gives the times in ascending order.
func (c call) measure() []time.Duration {
	times := make([]time.Duration, runs)
	for run := range times {
		started := time.Now()
		got, err := c.count()
		if times[run] = time.Since(started); err == nil && got != c.want {
			err = fmt.Errorf("it found %d, and not %d", got, c.want)
		}
		if err != nil {
			check(fmt.Errorf("%s: %w", c.name, err))
		}
	}
	slices.Sort(times)
	return times
}
