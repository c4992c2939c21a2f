package specs

import (
	"fmt"
	"maps"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"ixward/operators/api/v1alpha1"
)

const (
	configFile = "server.yaml"
	tokenFile  = "prometheus.token"
)

// Config holds the configuration that all the servers read, and the CA certificates that it names. The directory tells
// each server its pair.
func Config(server *v1alpha1.RouteServer) (*corev1.ConfigMap, error) {
	spec, files := &server.Spec, folder{}
	settings := section{
		"key":           keyFile,
		"listen":        fmt.Sprintf("[::]:%d", sessionPort),
		"monitoring":    fmt.Sprintf("[::]:%d", monitoringPort),
		"stale-time":    spec.StaleTime,
		"restart-grace": spec.RestartGrace,
		"directory":     directory(spec.Exchange, spec.Partner, files),
		"filters": section{
			"off":               spec.Filters.Disabled,
			"ipv4-lengths":      spec.Filters.IPv4Lengths,
			"ipv6-lengths":      spec.Filters.IPv6Lengths,
			"ipv4-prefix-limit": spec.Filters.IPv4PrefixLimit,
			"ipv6-prefix-limit": spec.Filters.IPv6PrefixLimit,
		}.given(),
		"selection": selection(spec.Selection, files),
	}
	if spec.MaxBacklog != nil {
		settings["max-backlog"] = spec.MaxBacklog.Value()
	}
	if rpki := spec.RPKI; rpki != nil {
		settings["rpki"] = section{"caches": rpki.Caches, "expire-after": rpki.ExpireAfter, "frozen-after": rpki.FrozenAfter}.given()
	}
	return configMap(ownedBy(server), settings, files)
}

func configMap(metadata metav1.ObjectMeta, settings section, files folder) (*corev1.ConfigMap, error) {
	text, err := yaml.Marshal(settings.given())
	if err != nil {
		return nil, fmt.Errorf("cannot write the configuration of %s: %w", metadata.Name, err)
	}
	files[configFile] = string(text)
	return &corev1.ConfigMap{ObjectMeta: metadata, Data: files}, nil
}

func directory(exchange, partner v1alpha1.Operator, files folder) section {
	return section{
		"exchange-key": exchange.RootKey,
		"partner-key":  partner.RootKey,
		"accepted":     stateFolder + "/directory.accepted",
		"registries": []section{
			section{"endpoint": exchange.Registry, "ca": files.add("exchange-ca.crt", exchange.CA)}.given(),
			section{"endpoint": partner.Registry, "ca": files.add("partner-ca.crt", partner.CA)}.given(),
		},
	}
}

func selection(spec *v1alpha1.Selection, files folder) section {
	if spec == nil {
		return nil
	}
	return section{"rankings": spec.Rankings, "period": spec.Period, "busy-percent": spec.BusyPercent, "load": load(spec.Load, files)}.given()
}

func load(spec *v1alpha1.Load, files folder) section {
	if spec == nil {
		return nil
	}
	var thresholds []float64
	for _, percent := range spec.ThresholdPercents {
		thresholds = append(thresholds, float64(percent)/100)
	}
	return section{
		"max-age":    spec.MaxAge,
		"thresholds": thresholds,
		"feed-keys":  spec.FeedKeys,
		"prometheus": prometheus(spec.Prometheus, files),
	}.given()
}

func prometheus(spec *v1alpha1.Prometheus, files folder) section {
	if spec == nil {
		return nil
	}
	settings := section{
		"url":      spec.URL,
		"query":    spec.Query,
		"label":    spec.Label,
		"interval": spec.Interval,
		"ca-file":  files.add("prometheus-ca.crt", spec.CA),
	}
	if spec.TokenSecret != "" {
		settings["token-file"] = tokenFile
	}
	return settings.given()
}

type section map[string]any

// given drops what the spec leaves out, so that the server's own default holds.
func (s section) given() section {
	maps.DeleteFunc(s, func(_ string, value any) bool { return reflect.ValueOf(value).IsZero() })
	return s
}

// folder is files by name.
type folder map[string]string

// add keeps a certificate and returns its file's name, or nothing if there is no certificate.
func (f folder) add(name string, certificate v1alpha1.Certificate) string {
	if certificate == "" {
		return ""
	}
	f[name] = string(certificate)
	return name
}
