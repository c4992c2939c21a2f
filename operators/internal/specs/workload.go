package specs

import (
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"ixward/operators/api/v1alpha1"
	"ixward/operators/internal/scheduling"
)

// Workload runs one pair's server. It is a StatefulSet because that, unlike a Deployment, starts no pod until the one
// before it is surely gone. Each pair has its own, so that a pod holds no other's key, and scaling restarts none.
func Workload(server *v1alpha1.RouteServer, pair Pair, publicKey string, config *corev1.ConfigMap) *appsv1.StatefulSet {
	metadata := child(server, "RouteServer", pair.Name(), pair.Labels())
	workload := single(metadata, server.Name, fingerprint(publicKey, config), pod(&server.Spec, pair, config))
	addState(&workload.Spec, server.Spec.Storage)
	return workload
}

func configVolume(spec *v1alpha1.RouteServerSpec, pair Pair, config *corev1.ConfigMap) corev1.Volume {
	files := &corev1.ConfigMapProjection{LocalObjectReference: corev1.LocalObjectReference{Name: config.Name}}
	for _, name := range slices.Sorted(maps.Keys(config.Data)) {
		path := name
		if name == configFile {
			// A pod reads the file of its own name. If the StatefulSet is scaled up, the second pod finds none and
			// cannot use the key.
			path = pair.PodName() + ".yaml"
		}
		files.Items = append(files.Items, corev1.KeyToPath{Key: name, Path: path})
	}
	sources := []corev1.VolumeProjection{{ConfigMap: files}, secretFile(pair.KeySecretName(), keyFile, keyFile)}
	if s := spec.Selection; s != nil && s.Load != nil && s.Load.Prometheus != nil && s.Load.Prometheus.TokenSecret != "" {
		sources = append(sources, secretFile(s.Load.Prometheus.TokenSecret, "token", tokenFile))
	}
	return projected(sources...)
}

func pod(spec *v1alpha1.RouteServerSpec, pair Pair, config *corev1.ConfigMap) corev1.PodSpec {
	pod := confined(container(spec, pair), monitoringPort, spec.ImagePullSecrets, configVolume(spec, pair, config), scratch("run"))
	pod.TopologySpreadConstraints = scheduling.Spread(component)
	scheduling.Apply(spec.Scheduling, &pod)
	return pod
}

func container(spec *v1alpha1.RouteServerSpec, pair Pair) corev1.Container {
	return corev1.Container{
		Name:            "route-server",
		Image:           spec.Image,
		ImagePullPolicy: spec.ImagePullPolicy,
		Args:            []string{"--config", configFolder + "/$(POD_NAME).yaml"},
		Env: []corev1.EnvVar{{
			Name:      "POD_NAME",
			ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{APIVersion: "v1", FieldPath: "metadata.name"}},
		}},
		Ports:        []corev1.ContainerPort{{Name: pair.label(), ContainerPort: sessionPort}},
		Resources:    spec.Resources,
		VolumeMounts: []corev1.VolumeMount{{Name: "run", MountPath: socketFolder}},
	}
}
