// Command ixward-operator runs what its namespace's resources describe. See docs/operator.md.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"os"

	"github.com/go-logr/logr"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"

	"ixward/operators/internal/controller"
)

var (
	path  = flag.String("config", "", "the configuration `file`")
	check = flag.Bool("check", false, "read the configuration, and stop")
	mode  = flag.String("mode", "domain", "domain: run an exchange's or a partner's services\n"+
		"member: keep a tunnel's links as its Surelinks describe them\n"+
		"remove-links: delete those Surelinks, and wait until the links are down")
)

func main() {
	flag.Parse()

	logger := slog.New(slog.NewJSONHandler(os.Stderr, nil))
	ctrl.SetLogger(logr.FromSlogHandler(logger.Handler()))
	klog.SetSlogLogger(logger)
	if err := dispatch(); err != nil {
		logger.Error(err.Error())
		os.Exit(1)
	}
}

func dispatch() error {
	switch {
	case *path == "":
		return errors.New("--config is required")
	case *mode == "domain":
		return run(controller.LoadConfig, controller.Run)
	case *mode == "member":
		return run(controller.LoadMemberConfig, controller.RunMember)
	case *mode == "remove-links":
		return run(controller.LoadMemberConfig, controller.RemoveLinks)
	default:
		return fmt.Errorf("--mode is domain, member or remove-links, not %q", *mode)
	}
}

func run[Config any](load func(string) (Config, error), work func(context.Context, *rest.Config, Config) error) error {
	config, err := load(*path)
	if err != nil || *check {
		return err
	}
	cluster, err := ctrl.GetConfig()
	if err != nil {
		return fmt.Errorf("cannot find the cluster: %w", err)
	}
	return work(ctrl.SetupSignalHandler(), cluster, config)
}
