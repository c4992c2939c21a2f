package specs

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"ixward/operators/api/v1alpha1"
	"ixward/operators/internal/scheduling"
)

// Node Feature Discovery's labels.
const (
	sgxLabel = "feature.node.kubernetes.io/cpu-security.sgx.enabled"
	// The enclave is built for Ice Lake, which brought this instruction. Older processors have SGX too.
	iceLakeLabel = "feature.node.kubernetes.io/cpu-cpuid.VAES"
)

// An instance stops by itself before this, whether or not its slices have moved.
const drainSeconds = 90

// Instance runs the filter in one slot. Two pods would answer for the same addresses, hence a StatefulSet.
func Instance(fleet *v1alpha1.FilterFleet, slot v1alpha1.Slot, publicKey string, config *corev1.ConfigMap) *appsv1.StatefulSet {
	spec, number := &fleet.Spec, Slot(slot.Number)
	annotations := fingerprint(publicKey, config)
	filter := corev1.Container{
		Name:            FilterComponent,
		Image:           spec.Image,
		ImagePullPolicy: spec.ImagePullPolicy,
		Args:            []string{"--config", configFolder + "/" + configFile, "--advertise", number.Endpoint(spec.Endpoint)},
		Ports:           []corev1.ContainerPort{{Name: number.label(), ContainerPort: filterPort}},
		Resources:       guaranteed(spec.Resources, 2*spec.Port.Queues+1, 1024+64*spec.Port.Queues),
	}
	if sriov := spec.Port.SRIOV; sriov != nil {
		filter.Args = append(filter.Args, "--pci-variable", pciVariable(sriov))
	}
	sources := []corev1.VolumeProjection{configFiles(config), secretFile(FilterKeySecret, keyFile, keyFile)}
	if spec.Enclave.Simulated {
		sources = append(sources, secretFile(SimulatorSecret, simulatorFile, simulatorFile))
		annotations["ixward.io/simulator"] = digest(fleet.Status.SimulatedPolicy)
	} else {
		filter.VolumeMounts = []corev1.VolumeMount{{Name: "config", SubPath: quotingFile, MountPath: "/etc/" + quotingFile, ReadOnly: true}}
	}

	pod := confined(filter, monitoringPort, spec.ImagePullSecrets, projected(sources...), scratch("state"))
	pod.TerminationGracePeriodSeconds = new(int64(drainSeconds))
	pod.TopologySpreadConstraints = scheduling.Spread(FilterComponent)
	attach(&pod, annotations, spec.Port, slot, withEnclave(spec))
	return single(child(fleet, "FilterFleet", number.Name(), number.labels()), fleet.Name, annotations, pod)
}

// withEnclave adds the labels and devices that the enclave needs to the user's own.
func withEnclave(spec *v1alpha1.FilterFleetSpec) v1alpha1.Scheduling {
	if spec.Enclave.SGX == nil {
		return spec.Scheduling
	}
	// The enclave's heap is 512 MiB. The quote is made in this pod, which takes the provisioning device.
	return needing(spec.Scheduling, map[string]string{sgxLabel: "true", iceLakeLabel: "true"}, map[string]resource.Quantity{
		"sgx.intel.com/epc":       resource.MustParse("576Mi"),
		"sgx.intel.com/enclave":   resource.MustParse("1"),
		"sgx.intel.com/provision": resource.MustParse("1"),
	})
}
