// Command ixward-placement assigns members' slices to the exchange's filter instances. See docs/placement.md.
package main

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"syscall"

	"ixward/services/placement/internal/config"
	"ixward/services/placement/internal/server"
)

func main() {
	path := flag.String("config", "", "the configuration `file`")
	flag.Parse()
	if *path == "" || flag.NArg() != 0 {
		fmt.Fprintln(os.Stderr, "usage: ixward-placement --config FILE")
		os.Exit(2)
	}
	log := slog.New(slog.NewJSONHandler(os.Stderr, nil))
	if err := run(*path, log); err != nil {
		log.Error("placement cannot run", "error", err)
		os.Exit(1)
	}
}

func run(path string, log *slog.Logger) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	c, err := config.Load(path)
	if err != nil {
		return err
	}
	placement, err := server.New(c, log)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", c.Listen)
	if err != nil {
		return err
	}
	var monitoring net.Listener
	if c.Monitoring != "" {
		if monitoring, err = net.Listen("tcp", c.Monitoring); err != nil {
			return err
		}
	}
	return placement.Run(ctx, listener, monitoring)
}
