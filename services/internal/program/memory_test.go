package program

import (
	"math"
	"os"
	"path/filepath"
	"runtime/debug"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheHeapStaysWithinAContainersLimit(t *testing.T) {
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(math.MaxInt64))
	file := filepath.Join(t.TempDir(), "memory.max")
	for _, each := range []struct {
		text, variable string
		want           int64
	}{{"max\n", "", math.MaxInt64}, {"1073741824\n", "off", math.MaxInt64}, {"1073741824\n", "", 768 << 20}} {
		t.Setenv("GOMEMLIMIT", each.variable)
		require.NoError(t, os.WriteFile(file, []byte(each.text), 0o600))
		limitMemory(file)
		require.Equal(t, each.want, debug.SetMemoryLimit(-1))
	}
}
