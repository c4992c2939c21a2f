package specs

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"ixward/operators/api/v1alpha1"
	"ixward/operators/internal/scheduling"
)

const (
	// PlacementComponent labels all that belongs to placement.
	PlacementComponent = "placement"
	// PlacementKeySecret holds placement's key.
	PlacementKeySecret = "ixward-placement-key"

	placementPort = 7444
)

// PlacementConfig holds placement's configuration, and the CA certificate that it names.
func PlacementConfig(fleet *v1alpha1.FilterFleet) (*corev1.ConfigMap, error) {
	exchange, files := fleet.Spec.Exchange, folder{}
	return configMap(ofFleet(fleet, PlacementComponent), section{
		"key":        keyFile,
		"listen":     fmt.Sprint(":", placementPort),
		"monitoring": fmt.Sprint(":", monitoringPort),
		"registry":   section{"endpoint": exchange.Registry, "ca": files.add("exchange-ca.crt", exchange.CA)}.given(),
		"state":      stateFolder + "/placement",
	}, files)
}

// PlacementService is for Envoy and the instances, and for the operator to read the demand.
func PlacementService(fleet *v1alpha1.FilterFleet) *corev1.Service {
	metadata := ofFleet(fleet, PlacementComponent)
	return &corev1.Service{ObjectMeta: metadata, Spec: corev1.ServiceSpec{
		Type:     corev1.ServiceTypeClusterIP,
		Selector: metadata.Labels,
		Ports:    []corev1.ServicePort{servicePort("placement", placementPort), servicePort("monitoring", monitoringPort)},
		// After a restart it listens to the reports before it is ready.
		PublishNotReadyAddresses: true,
	}}
}

func servicePort(name string, number int32) corev1.ServicePort {
	return corev1.ServicePort{Name: name, Port: number, TargetPort: intstr.FromString(name)}
}

// Placement runs the fleet's one placement. Two would give contrary orders, hence a StatefulSet.
func Placement(fleet *v1alpha1.FilterFleet, publicKey string, config *corev1.ConfigMap) *appsv1.StatefulSet {
	spec := &fleet.Spec
	pod := confined(corev1.Container{
		Name:            PlacementComponent,
		Image:           spec.Placement.Image,
		ImagePullPolicy: spec.ImagePullPolicy,
		Args:            []string{"--config", configFolder + "/" + configFile},
		Ports:           []corev1.ContainerPort{{Name: "placement", ContainerPort: placementPort}},
		Resources:       spec.Placement.Resources,
	}, monitoringPort, spec.ImagePullSecrets, projected(configFiles(config), secretFile(PlacementKeySecret, keyFile, keyFile)))
	scheduling.Apply(spec.Placement.Scheduling, &pod)
	workload := single(ofFleet(fleet, PlacementComponent), config.Name, fingerprint(publicKey, config), pod)
	addState(&workload.Spec, spec.Placement.Storage)
	// Its restart changes no steering, so it need not wait for a turn.
	workload.Spec.UpdateStrategy.Type = appsv1.RollingUpdateStatefulSetStrategyType
	return workload
}
