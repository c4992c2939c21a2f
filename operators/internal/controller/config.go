package controller

import (
	"fmt"
	"os"

	"sigs.k8s.io/yaml"

	"ixward/operators/api/v1alpha1"
)

// Config is the operator's configuration file.
type Config struct {
	// Namespace is the only one that the operator sees.
	Namespace string `json:"namespace"`
	// Side is the only one that it runs.
	Side v1alpha1.Side `json:"side"`
	// Monitoring is the address for /metrics and /healthz.
	Monitoring string   `json:"monitoring"`
	Registry   Registry `json:"registry"`
	// Placement is the host and port at which the placement of a FilterFleet states its demand.
	Placement string `json:"placement"`
}

// MemberConfig is the configuration file of the operator that runs beside a member's tunnel.
type MemberConfig struct {
	Namespace string `json:"namespace"`
	// Release picks the Surelinks that are this tunnel's.
	Release string `json:"release"`
	// Socket is the tunnel's.
	Socket     string `json:"socket"`
	Monitoring string `json:"monitoring"`
}

// LoadConfig reads and checks a configuration file.
func LoadConfig(path string) (config Config, err error) {
	if err := load(path, &config); err != nil {
		return config, err
	}
	if config.Side != v1alpha1.SideA && config.Side != v1alpha1.SideB {
		return config, fmt.Errorf("%s: side must be A at the exchange, or B at the partner", path)
	}
	return config, requireAll(path, [][2]string{
		{"namespace", config.Namespace},
		{"monitoring", config.Monitoring},
		{"registry.endpoint", config.Registry.Endpoint},
		{"registry.name", config.Registry.Name},
		{"registry.tls-folder", config.Registry.TLSFolder},
		{"placement", config.Placement},
	})
}

// LoadMemberConfig reads and checks a member's configuration file.
func LoadMemberConfig(path string) (config MemberConfig, err error) {
	if err := load(path, &config); err != nil {
		return config, err
	}
	return config, requireAll(path, [][2]string{
		{"namespace", config.Namespace}, {"release", config.Release}, {"socket", config.Socket}, {"monitoring", config.Monitoring},
	})
}

func load(path string, config any) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return fmt.Errorf("cannot read the configuration: %w", err)
	}
	if err := yaml.UnmarshalStrict(text, config); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// requireAll takes the names and values of fields.
func requireAll(path string, fields [][2]string) error {
	for _, field := range fields {
		if field[1] == "" {
			return fmt.Errorf("%s: %s is required", path, field[0])
		}
	}
	return nil
}
