package specs

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ixward/operators/api/v1alpha1"
	"ixward/operators/internal/scheduling"
)

const (
	// FilterComponent labels all that belongs to the filter instances.
	FilterComponent = "filter"
	// FilterKeySecret holds the key that all filter hosts prove in TLS. Each enclave makes its own.
	FilterKeySecret = "ixward-filter-key"

	filterPort  = 7443
	enclaveFile = "/usr/local/share/ixward/ixward-filter-enclave.sgxs"
	quotingFile = "sgx_default_qcnl.conf"
	pccsAPI     = "/sgx/certification/v4"
)

func ofFleet(fleet *v1alpha1.FilterFleet, component string) metav1.ObjectMeta {
	return child(fleet, "FilterFleet", "ixward-"+component, scheduling.Labels(component))
}

// FilterService leads to each slot's instance.
func FilterService(fleet *v1alpha1.FilterFleet) *corev1.Service {
	return slotService(ofFleet(fleet, FilterComponent), filterPort, v1alpha1.MaxSlots)
}

// FilterBudget keeps a number of instances from being evicted.
func FilterBudget(fleet *v1alpha1.FilterFleet, keep int) *policyv1.PodDisruptionBudget {
	metadata := ofFleet(fleet, FilterComponent)
	return budget(metadata, &metav1.LabelSelector{MatchLabels: metadata.Labels}, keep)
}

// FilterConfig holds the configuration that all instances read. The directory tells each its addresses.
func FilterConfig(fleet *v1alpha1.FilterFleet) (*corev1.ConfigMap, error) {
	spec, files := &fleet.Spec, folder{}
	return configMap(ofFleet(fleet, FilterComponent), section{
		"key":        keyFile,
		"listen":     fmt.Sprintf("[::]:%d", filterPort),
		"monitoring": fmt.Sprintf("[::]:%d", monitoringPort),
		"directory":  directory(spec.Exchange, spec.Partner, files),
		"port":       device(spec.Port),
		"enclave":    enclave(spec.Enclave.SGX, files),
		"placement": section{
			// Not through Envoy: placement takes 3 seconds of silence for an instance's death.
			"endpoint":            fmt.Sprintf("ixward-%s.%s.svc:%d", PlacementComponent, fleet.Namespace, placementPort),
			"gigabits-per-second": spec.GigabitsPerSecond,
		},
	}, files)
}

func enclave(sgx *v1alpha1.SGX, files folder) section {
	if sgx == nil {
		return section{"simulated": section{"authority": simulatorFile}}
	}
	// Intel's quote provider fetches the platform's certificate by itself, and cannot be given a CA. The certificate
	// is public, and Intel has signed it.
	url := strings.TrimSuffix(strings.TrimSuffix(sgx.PCCS, "/"), pccsAPI) + pccsAPI + "/"
	files[quotingFile] = fmt.Sprintf(`{"pccs_url": %q, "use_secure_cert": %t}`, url, sgx.CA == "")
	return section{"sgx": section{
		"image":      enclaveFile,
		"pccs":       section{"url": sgx.PCCS, "ca-file": files.add("pccs-ca.crt", sgx.CA)}.given(),
		"collateral": stateFolder + "/collateral",
	}}
}
