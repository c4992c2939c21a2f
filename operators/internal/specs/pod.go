package specs

import (
	"crypto/sha256"
	"fmt"
	"math"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"ixward/operators/api/v1alpha1"
)

const (
	configFolder = "/etc/ixward"
	stateFolder  = "/var/lib/ixward"
	socketFolder = "/run/ixward"
	user         = int64(65532)
)

// single runs one pod, and starts none until the one before it is surely gone.
func single(metadata metav1.ObjectMeta, service string, annotations map[string]string, pod corev1.PodSpec) *appsv1.StatefulSet {
	return &appsv1.StatefulSet{ObjectMeta: metadata, Spec: appsv1.StatefulSetSpec{
		Replicas:    new(int32(1)),
		ServiceName: service,
		// Otherwise a pod that is not ready would keep a surplus replica from going.
		PodManagementPolicy: appsv1.ParallelPodManagement,
		// The operator replaces the pod, when the others can spare it.
		UpdateStrategy: appsv1.StatefulSetUpdateStrategy{Type: appsv1.OnDeleteStatefulSetStrategyType},
		Selector:       &metav1.LabelSelector{MatchLabels: metadata.Labels},
		Template:       corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: metadata.Labels, Annotations: annotations}, Spec: pod},
	}}
}

// addState gives the pod its volume "state", which without storage lasts as long as the pod.
func addState(spec *appsv1.StatefulSetSpec, storage *v1alpha1.Storage) {
	if storage != nil {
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
}

// fingerprint gives a pod's annotations. A server reads its key and configuration once, so a change in either has to
// replace the pod.
func fingerprint(publicKey string, config *corev1.ConfigMap) map[string]string {
	return map[string]string{"ixward.io/public-key": publicKey, "ixward.io/configuration": digest(config.Data)}
}

func digest(content any) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", content)))
}

// confined is a pod with no privilege, for a server that listens on its container's first port and mounts the volumes
// "config" and "state".
func confined(server corev1.Container, monitoring int32, pullSecrets []string, volumes ...corev1.Volume) corev1.PodSpec {
	// Started means listening. A server that waits for a directory with its key gains nothing from a restart.
	server.StartupProbe = &corev1.Probe{
		ProbeHandler:     corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{Port: intstr.FromInt32(server.Ports[0].ContainerPort)}},
		PeriodSeconds:    2,
		FailureThreshold: math.MaxInt32,
	}
	server.ReadinessProbe = &corev1.Probe{
		ProbeHandler:     corev1.ProbeHandler{GRPC: &corev1.GRPCAction{Port: monitoring}},
		PeriodSeconds:    2,
		TimeoutSeconds:   5,
		FailureThreshold: 2,
	}
	// Not its health: a restart would not bring back a server that it waits for.
	server.LivenessProbe = &corev1.Probe{
		ProbeHandler:     corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: "/metrics", Port: intstr.FromInt32(monitoring)}},
		TimeoutSeconds:   5,
		FailureThreshold: 6,
	}
	server.Ports = append(server.Ports, corev1.ContainerPort{Name: "monitoring", ContainerPort: monitoring})
	server.TerminationMessagePolicy = corev1.TerminationMessageFallbackToLogsOnError
	server.SecurityContext = &corev1.SecurityContext{
		AllowPrivilegeEscalation: new(false),
		ReadOnlyRootFilesystem:   new(true),
		Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
	}
	server.VolumeMounts = append([]corev1.VolumeMount{
		{Name: "config", MountPath: configFolder, ReadOnly: true},
		{Name: "state", MountPath: stateFolder},
	}, server.VolumeMounts...)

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
		Containers: []corev1.Container{server},
		Volumes:    volumes,
	}
	for _, name := range pullSecrets {
		pod.ImagePullSecrets = append(pod.ImagePullSecrets, corev1.LocalObjectReference{Name: name})
	}
	return pod
}

// projected is the volume "config".
func projected(sources ...corev1.VolumeProjection) corev1.Volume {
	// A server refuses a key that everyone may read.
	source := &corev1.ProjectedVolumeSource{DefaultMode: new(int32(0o440)), Sources: sources}
	return corev1.Volume{Name: "config", VolumeSource: corev1.VolumeSource{Projected: source}}
}

func configFiles(config *corev1.ConfigMap) corev1.VolumeProjection {
	return corev1.VolumeProjection{ConfigMap: &corev1.ConfigMapProjection{LocalObjectReference: corev1.LocalObjectReference{Name: config.Name}}}
}

func secretFile(secret, key, path string) corev1.VolumeProjection {
	return corev1.VolumeProjection{Secret: &corev1.SecretProjection{
		LocalObjectReference: corev1.LocalObjectReference{Name: secret},
		Items:                []corev1.KeyToPath{{Key: key, Path: path}},
	}}
}

func scratch(name string) corev1.Volume {
	return corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}
}
