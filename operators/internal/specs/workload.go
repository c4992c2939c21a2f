package specs

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"math"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"ixward/operators/api/v1alpha1"
	"ixward/operators/internal/scheduling"
)

const (
	configFolder = "/etc/ixward"
	stateFolder  = "/var/lib/ixward"
	socketFolder = "/run/ixward"
	user         = int64(65532)
)

// Workload runs one pair's server. It is a StatefulSet because that, unlike a Deployment, starts no pod until the one
// before it is surely gone. Each pair has its own, so that a pod holds no other's key, and scaling restarts none.
func Workload(server *v1alpha1.RouteServer, pair Pair, publicKey string, config *corev1.ConfigMap) *appsv1.StatefulSet {
	// The server reads its key and configuration once, so a change in either has to replace the pod.
	annotations := map[string]string{
		"ixward.io/public-key":    publicKey,
		"ixward.io/configuration": fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", config.Data))),
	}
	spec := appsv1.StatefulSetSpec{
		Replicas:    new(int32(1)),
		ServiceName: server.Name,
		// Otherwise a pod that is not ready would keep a surplus replica from going.
		PodManagementPolicy: appsv1.ParallelPodManagement,
		// The operator replaces the pod, when the other pairs can spare it.
		UpdateStrategy: appsv1.StatefulSetUpdateStrategy{Type: appsv1.OnDeleteStatefulSetStrategyType},
		Selector:       &metav1.LabelSelector{MatchLabels: pair.labels()},
		Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: pair.labels(), Annotations: annotations},
			Spec:       pod(&server.Spec, pair, config),
		},
	}
	if storage := server.Spec.Storage; storage != nil {
		spec.VolumeClaimTemplates = []corev1.PersistentVolumeClaim{{
			ObjectMeta: metav1.ObjectMeta{Name: "state"},
			Spec: corev1.PersistentVolumeClaimSpec{
				AccessModes:      []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
				StorageClassName: storage.StorageClassName,
				Resources:        corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: storage.Size}},
			},
		}}
	} else {
		spec.Template.Spec.Volumes = append(spec.Template.Spec.Volumes, scratch("state"))
	}
	metadata := ownedBy(server)
	metadata.Name, metadata.Labels = pair.Name(), pair.labels()
	return &appsv1.StatefulSet{ObjectMeta: metadata, Spec: spec}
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
	// The server refuses a key that everyone may read.
	projected := &corev1.ProjectedVolumeSource{DefaultMode: new(int32(0o440)), Sources: sources}
	return corev1.Volume{Name: "config", VolumeSource: corev1.VolumeSource{Projected: projected}}
}

func secretFile(secret, key, path string) corev1.VolumeProjection {
	return corev1.VolumeProjection{Secret: &corev1.SecretProjection{
		LocalObjectReference: corev1.LocalObjectReference{Name: secret},
		Items:                []corev1.KeyToPath{{Key: key, Path: path}},
	}}
}

func pod(spec *v1alpha1.RouteServerSpec, pair Pair, config *corev1.ConfigMap) corev1.PodSpec {
	pod := corev1.PodSpec{
		AutomountServiceAccountToken: new(false),
		EnableServiceLinks:           new(false),
		SecurityContext: &corev1.PodSecurityContext{
			RunAsNonRoot:        new(true),
			RunAsUser:           new(user),
			RunAsGroup:          new(user),
			FSGroup:             new(user),
			FSGroupChangePolicy: new(corev1.FSGroupChangeOnRootMismatch),
			SeccompProfile:      &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		},
		Containers:                []corev1.Container{container(spec, pair)},
		Volumes:                   []corev1.Volume{configVolume(spec, pair, config), scratch("run")},
		TopologySpreadConstraints: scheduling.Spread(component),
	}
	for _, name := range spec.ImagePullSecrets {
		pod.ImagePullSecrets = append(pod.ImagePullSecrets, corev1.LocalObjectReference{Name: name})
	}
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
		Ports: []corev1.ContainerPort{
			{Name: pair.label(), ContainerPort: sessionPort},
			{Name: "monitoring", ContainerPort: monitoringPort},
		},
		// Started means listening. A server that waits for a directory with its key gains nothing from a restart.
		StartupProbe: &corev1.Probe{
			ProbeHandler:     corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{Port: intstr.FromInt32(sessionPort)}},
			PeriodSeconds:    2,
			FailureThreshold: math.MaxInt32,
		},
		// Ready means paired, with the members' routes.
		ReadinessProbe: &corev1.Probe{
			ProbeHandler:     corev1.ProbeHandler{GRPC: &corev1.GRPCAction{Port: monitoringPort}},
			PeriodSeconds:    2,
			TimeoutSeconds:   5,
			FailureThreshold: 2,
		},
		// Not its health: a restart would not bring the other server back.
		LivenessProbe: &corev1.Probe{
			ProbeHandler:     corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: "/metrics", Port: intstr.FromInt32(monitoringPort)}},
			TimeoutSeconds:   5,
			FailureThreshold: 6,
		},
		Resources:                spec.Resources,
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
		SecurityContext: &corev1.SecurityContext{
			AllowPrivilegeEscalation: new(false),
			ReadOnlyRootFilesystem:   new(true),
			Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		},
		VolumeMounts: []corev1.VolumeMount{
			{Name: "config", MountPath: configFolder, ReadOnly: true},
			{Name: "state", MountPath: stateFolder},
			{Name: "run", MountPath: socketFolder},
		},
	}
}

func scratch(name string) corev1.Volume {
	return corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}
}
