// Package config reads placement's configuration file.
package config

import (
	"errors"
	"fmt"
	"net"

	"ixward/services/internal/program"
	"ixward/services/placement/internal/plan"
)

// Config is the file. See docs/placement.md.
type Config struct {
	program.Addresses `yaml:",inline"`

	Key      string   `yaml:"key"`
	Registry Registry `yaml:"registry"`
	State    string   `yaml:"state"`
	Alpha    float64  `yaml:"alpha"`
}

// Registry is the exchange's own.
type Registry struct {
	Endpoint string `yaml:"endpoint"`
	CA       string `yaml:"ca"`
}

// Load reads and checks a file. Relative paths in it start at its folder.
func Load(path string) (Config, error) {
	c := Config{Addresses: program.Addresses{Listen: ":7444"}, State: "placement", Alpha: 1}
	if err := program.ReadConfig(path, &c); err != nil {
		return Config{}, err
	}
	if err := c.validate(); err != nil {
		return Config{}, fmt.Errorf("%s: %w", path, err)
	}
	program.Resolve(path, &c.Key, &c.Registry.CA, &c.State)
	return c, nil
}

func (c Config) validate() error {
	switch host, port, _ := net.SplitHostPort(c.Registry.Endpoint); {
	case c.Key == "":
		return errors.New("key is missing: make one with `ixward key new`")
	case host == "" || port == "":
		return errors.New("registry.endpoint must be a host and a port, as in registry.example.net:443")
	case c.State == "":
		return errors.New("state must name a folder")
	}
	_, err := plan.New(c.Alpha)
	return err
}
