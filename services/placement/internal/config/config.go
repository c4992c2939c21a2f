// Package config reads placement's configuration file.
package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"ixward/services/placement/internal/keys"
	"ixward/services/placement/internal/plan"
	"ixward/services/placement/internal/rounds"
)

const gigabit = 1e9 / 8

// Config is the file. See docs/placement.md.
type Config struct {
	Listen       string     `yaml:"listen"`
	Monitoring   string     `yaml:"monitoring"`
	Key          string     `yaml:"key"`
	InstanceKeys []keys.Key `yaml:"instance-keys"`
	Registry     Registry   `yaml:"registry"`
	Alpha        float64    `yaml:"alpha"`
	Quota        Quota      `yaml:"quota"`
	Quotas       Quotas     `yaml:"quotas"`
}

// Registry is the exchange's own.
type Registry struct {
	Endpoint string `yaml:"endpoint"`
	CA       string `yaml:"ca"`
	// The copy of its directory.
	Accepted string `yaml:"accepted"`
}

// Quota overrides the fields that it sets.
type Quota struct {
	Slices      *uint32  `yaml:"slices"`
	Rules       *uint32  `yaml:"rules"`
	ReserveGbps *float64 `yaml:"reserve-gbps"`
}

// Quotas are by AS number, which is written as 64496 or AS64496.
type Quotas map[uint32]Quota

// UnmarshalYAML takes the form that keeps the decoder's check for unknown keys.
func (q *Quotas) UnmarshalYAML(unmarshal func(any) error) error {
	var written map[string]Quota
	if err := unmarshal(&written); err != nil {
		return err
	}
	*q = Quotas{}
	for text, quota := range written {
		asn, err := strconv.ParseUint(strings.TrimPrefix(strings.ToUpper(text), "AS"), 10, 32)
		if err != nil {
			return fmt.Errorf("quotas: %.40q is not an AS number", text)
		}
		if _, twice := (*q)[uint32(asn)]; twice {
			return fmt.Errorf("quotas: AS%d is listed twice", asn)
		}
		(*q)[uint32(asn)] = quota
	}
	return nil
}

// Load reads and checks a file. Relative paths in it start at its folder.
func Load(path string) (Config, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return Config{}, err
	}
	c := Config{Listen: ":7444", Alpha: 1, Registry: Registry{Accepted: "placement.directory"}}
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	if err := decoder.Decode(&c); err != nil && !errors.Is(err, io.EOF) {
		return Config{}, fmt.Errorf("%s: %w", path, err)
	}
	if err := c.validate(); err != nil {
		return Config{}, fmt.Errorf("%s: %w", path, err)
	}
	for _, file := range []*string{&c.Key, &c.Registry.CA, &c.Registry.Accepted} {
		if *file != "" && !filepath.IsAbs(*file) {
			*file = filepath.Join(filepath.Dir(path), *file)
		}
	}
	return c, nil
}

func (c Config) validate() error {
	switch host, port, _ := net.SplitHostPort(c.Registry.Endpoint); {
	case c.Key == "":
		return errors.New("key is missing: make one with `ixward key new`")
	case len(c.InstanceKeys) == 0:
		return errors.New("instance-keys is missing: without it no filter can join")
	case host == "" || port == "":
		return errors.New("registry.endpoint must be a host and a port, as in registry.example.net:443")
	case c.Registry.Accepted == "":
		return errors.New("registry.accepted must name a file")
	}
	if err := c.Quota.validate(); err != nil {
		return fmt.Errorf("quota: %w", err)
	}
	for asn, quota := range c.Quotas {
		if err := quota.validate(); err != nil {
			return fmt.Errorf("quotas: AS%d: %w", asn, err)
		}
	}
	_, err := plan.New(c.Alpha)
	return err
}

func (q Quota) validate() error {
	if q.ReserveGbps != nil && plan.ValidateSize(0, *q.ReserveGbps*gigabit) != nil {
		return fmt.Errorf("reserve-gbps is %g: expected 0 to %g", *q.ReserveGbps, plan.MaxRate/gigabit)
	}
	return nil
}

// QuotaOf is the quota of each port of an AS.
func (c Config) QuotaOf(asn uint32) rounds.Quota {
	quota := rounds.Quota{Slices: 64, Rules: 10_000, Reserve: 10 * gigabit}
	for _, set := range []Quota{c.Quota, c.Quotas[asn]} {
		if set.Slices != nil {
			quota.Slices = int(*set.Slices)
		}
		if set.Rules != nil {
			quota.Rules = int(*set.Rules)
		}
		if set.ReserveGbps != nil {
			quota.Reserve = *set.ReserveGbps * gigabit
		}
	}
	return quota
}
