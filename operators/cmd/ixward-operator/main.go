// Command ixward-operator runs what its namespace's RouteServer and FilterFleet describe.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"os"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"

	"ixward/operators/internal/controller"
)

func main() {
	path := flag.String("config", "", "the configuration `file`")
	flag.Parse()

	logger := slog.New(slog.NewJSONHandler(os.Stderr, nil))
	ctrl.SetLogger(logr.FromSlogHandler(logger.Handler()))
	klog.SetSlogLogger(logger)
	if err := run(*path); err != nil {
		logger.Error(err.Error())
		os.Exit(1)
	}
}

func run(path string) error {
	if path == "" {
		return errors.New("--config is required")
	}
	config, err := controller.LoadConfig(path)
	if err != nil {
		return err
	}
	cluster, err := ctrl.GetConfig()
	if err != nil {
		return fmt.Errorf("cannot find the cluster: %w", err)
	}
	return controller.Run(ctrl.SetupSignalHandler(), cluster, config)
}
