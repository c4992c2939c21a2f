package program

import (
	"os"
	"runtime/debug"
	"strconv"
	"strings"
)

// limitMemory keeps garbage from taking a container past its limit: Go otherwise lets the heap grow to twice what is
// in use. The file is a cgroup's memory.max. GOMEMLIMIT overrides it.
func limitMemory(file string) {
	text, _ := os.ReadFile(file) // Outside a container there is none.
	if most, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64); err == nil && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(most / 4 * 3)
	}
}
