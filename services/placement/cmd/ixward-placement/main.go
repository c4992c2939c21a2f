// Command ixward-placement assigns members' slices to the exchange's filter instances. See docs/placement.md.
package main

import (
	"log/slog"

	"ixward/services/internal/program"
	"ixward/services/placement/internal/config"
	"ixward/services/placement/internal/server"
)

func main() {
	program.Main("ixward-placement", func(path string, log *slog.Logger) (program.Server, program.Addresses, error) {
		c, err := config.Load(path)
		if err != nil {
			return nil, program.Addresses{}, err
		}
		placement, err := server.New(c, log)
		return placement, c.Addresses, err
	})
}
