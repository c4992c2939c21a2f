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

// LoadConfig reads and checks a configuration file.
func LoadConfig(path string) (Config, error) {
	var config Config
	text, err := os.ReadFile(path)
	if err != nil {
		return config, fmt.Errorf("cannot read the configuration: %w", err)
	}
	if err := yaml.UnmarshalStrict(text, &config); err != nil {
		return config, fmt.Errorf("%s: %w", path, err)
	}
	if config.Side != v1alpha1.SideA && config.Side != v1alpha1.SideB {
		return config, fmt.Errorf("%s: side must be A at the exchange, or B at the partner", path)
	}
	for _, field := range [][2]string{
		{"namespace", config.Namespace},
		{"monitoring", config.Monitoring},
		{"registry.endpoint", config.Registry.Endpoint},
		{"registry.name", config.Registry.Name},
		{"registry.tls-folder", config.Registry.TLSFolder},
		{"placement", config.Placement},
	} {
		if field[1] == "" {
			return config, fmt.Errorf("%s: %s is required", path, field[0])
		}
	}
	return config, nil
}
