// Command ixward-registry is one operator's registry of members. See docs/registry.md.
package main

import (
	"log/slog"

	"ixward/services/internal/program"
	"ixward/services/registry/internal/config"
	"ixward/services/registry/internal/server"
)

func main() {
	program.Main("ixward-registry", func(path string, log *slog.Logger) (program.Server, program.Addresses, error) {
		c, err := config.Load(path)
		if err != nil {
			return nil, program.Addresses{}, err
		}
		registry, err := server.New(c, log)
		return registry, c.Addresses, err
	})
}
