package specs

import (
	"fmt"

	"sigs.k8s.io/yaml"

	"ixward/operators/api/v1alpha1"
)

// configFiles are the server's configuration, and the CA certificates that it names.
func configFiles(spec *v1alpha1.RouteServerSpec) (map[string]string, error) {
	files := map[string]string{}
	registry := func(operator v1alpha1.Operator, caFile string) map[string]any {
		entry := map[string]any{"endpoint": operator.Registry}
		if operator.CA != "" {
			entry["ca"], files[caFile] = caFile, operator.CA
		}
		return entry
	}
	config, err := yaml.Marshal(map[string]any{
		"key":        keyFile,
		"listen":     fmt.Sprintf("[::]:%d", sessionPort),
		"monitoring": fmt.Sprintf("[::]:%d", monitoringPort),
		"stale-time": spec.StaleTime,
		"directory": map[string]any{
			"exchange-key": spec.Exchange.RootKey,
			"partner-key":  spec.Partner.RootKey,
			"accepted":     stateFolder + "/directory.accepted",
			"registries":   []any{registry(spec.Exchange, "exchange-ca.crt"), registry(spec.Partner, "partner-ca.crt")},
		},
	})
	if err != nil {
		return nil, fmt.Errorf("cannot write the server's configuration: %w", err)
	}
	// A pod reads the file of its own name. If the StatefulSet is scaled up, the second pod finds none and cannot use
	// the key.
	files[v1alpha1.RouteServerName+"-0.yaml"] = string(config)
	return files, nil
}
