package plan_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ixward/services/placement/internal/plan"
	"ixward/services/placement/internal/plantest"
)

// GLPK proves each of these in seconds. Some cases of the same size take it minutes.
const cases = 40

// smallCase has the paper's 10 to 15 slices, on 2 to 4 instances that are unequal in every other case.
func smallCase(seed int) (plantest.Case, float64) {
	random := plantest.Random(seed)
	c := plantest.Case{Instances: plantest.Fleet(2+random.IntN(3), 3000, 10*plantest.Gigabit)}
	var rules, rate float64
	for index := range c.Instances {
		instance := &c.Instances[index]
		if seed%2 == 1 {
			instance.Rules += 1500 * random.IntN(3)
			instance.Bandwidth *= []float64{1, 2.5, 4}[random.IntN(3)]
		}
		rules, rate = rules+float64(instance.Rules), rate+instance.Bandwidth
	}
	use := func() float64 { return 0.3 + 0.5*random.Float64() }
	c.Slices = plantest.LogNormal(random, 10+random.IntN(6), int(rules*use()), rate*use(), 1+random.Float64())
	for index := range c.Slices {
		c.Slices[index].Rules = min(c.Slices[index].Rules, 2000)
	}
	return c, []float64{1, 1, 0.5, 2}[random.IntN(4)]
}

// program is the paper's MILP (Appendix C) in CPLEX LP format. x is the fraction of a slice's traffic on an instance,
// and y says whether its rules are there.
func program(c plantest.Case, alpha float64) string {
	var text, binaries strings.Builder
	fmt.Fprintf(&text, "Minimize\n memory + %g traffic\nSubject To\n", alpha)
	for j, instance := range c.Instances {
		for i, slice := range c.Slices {
			fmt.Fprintf(&text, " + %.12f y%d_%d\n", float64(slice.Rules)/float64(instance.Rules), i, j)
		}
		text.WriteString(" - memory <= 0\n")
		for i, slice := range c.Slices {
			fmt.Fprintf(&text, " + %.12f x%d_%d\n", slice.Rate/instance.Bandwidth, i, j)
		}
		text.WriteString(" - traffic <= 0\n")
	}
	for i := range c.Slices {
		for j := range c.Instances {
			fmt.Fprintf(&text, " x%d_%d - y%[1]d_%[2]d <= 0\n", i, j)
			fmt.Fprintf(&binaries, " y%d_%d\n", i, j)
		}
		for j := range c.Instances {
			fmt.Fprintf(&text, " + x%d_%d", i, j)
		}
		text.WriteString(" = 1\n")
	}
	return text.String() + "Bounds\n memory <= 1\n traffic <= 1\nBinary\n" + binaries.String() + "End\n"
}

// optimum runs GLPK's branch and bound to the end.
func optimum(t *testing.T, c plantest.Case, alpha float64) float64 {
	problem, solution := filepath.Join(t.TempDir(), "problem.lp"), filepath.Join(t.TempDir(), "solution")
	require.NoError(t, os.WriteFile(problem, []byte(program(c, alpha)), 0o600))
	output, err := exec.CommandContext(t.Context(), "glpsol", "--lp", problem, "--pcost", "--write", solution).CombinedOutput()
	require.NoError(t, err, "glpsol, from Debian's glpk-utils: %s", output)
	text, err := os.ReadFile(solution)
	require.NoError(t, err)
	_, line, _ := strings.Cut(string(text), "\ns mip ")
	var rows, columns int
	var status string
	var value float64
	_, err = fmt.Sscan(line, &rows, &columns, &status, &value)
	require.NoError(t, err)
	require.Equal(t, "o", status, "no optimum was proved: %s", output)
	return value
}

func TestSmallCasesAreWithinTwoPerCentOfTheOptimum(t *testing.T) {
	var total, worst float64
	for seed := range cases {
		c, alpha := smallCase(seed)
		planner, err := plan.New(alpha)
		require.NoError(t, err)
		p := planner.Plan(c.Instances, c.Slices)
		peaks, err := c.Check(p)
		require.NoError(t, err, "seed %d", seed)
		for _, outcome := range p.Outcomes {
			require.NoError(t, outcome.Problem, "seed %d", seed)
		}
		gap := peaks.Objective(alpha)/optimum(t, c, alpha) - 1
		assert.Greater(t, gap, -1e-5, "seed %d beats the optimum, so the two solve different problems", seed)
		assert.Less(t, gap, 0.02, "seed %d", seed)
		total, worst = total+gap, max(worst, gap)
	}
	t.Logf("%d cases: mean gap %.3f%%, worst %.3f%%", cases, 100*total/cases, 100*worst)
}
