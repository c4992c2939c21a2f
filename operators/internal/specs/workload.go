package specs

import (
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

// workload is a StatefulSet because that, unlike a Deployment, starts no pod until the one before it is surely gone.
func workload(server *v1alpha1.RouteServer, annotations map[string]string) *appsv1.StatefulSet {
	spec := appsv1.StatefulSetSpec{
		Replicas:    new(int32(1)),
		ServiceName: server.Name,
		// Otherwise a pod that never became ready would block the rollback that mends it.
		PodManagementPolicy: appsv1.ParallelPodManagement,
		UpdateStrategy:      appsv1.StatefulSetUpdateStrategy{Type: appsv1.RollingUpdateStatefulSetStrategyType},
		Selector:            &metav1.LabelSelector{MatchLabels: labels()},
		Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: labels(), Annotations: annotations},
			Spec:       pod(server),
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
	return &appsv1.StatefulSet{ObjectMeta: ownedBy(server), Spec: spec}
}

func pod(server *v1alpha1.RouteServer) corev1.PodSpec {
	config := &corev1.ProjectedVolumeSource{
		// The server refuses a key that everyone may read.
		DefaultMode: new(int32(0o440)),
		Sources: []corev1.VolumeProjection{
			{ConfigMap: &corev1.ConfigMapProjection{LocalObjectReference: corev1.LocalObjectReference{Name: server.Name}}},
			{Secret: &corev1.SecretProjection{LocalObjectReference: corev1.LocalObjectReference{Name: KeySecretName}}},
		},
	}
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
		Containers: []corev1.Container{container(&server.Spec)},
		Volumes:    []corev1.Volume{{Name: "config", VolumeSource: corev1.VolumeSource{Projected: config}}, scratch("run")},
	}
	for _, name := range server.Spec.ImagePullSecrets {
		pod.ImagePullSecrets = append(pod.ImagePullSecrets, corev1.LocalObjectReference{Name: name})
	}
	scheduling.Apply(server.Spec.Scheduling, &pod)
	return pod
}

func container(spec *v1alpha1.RouteServerSpec) corev1.Container {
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
			{Name: "sessions", ContainerPort: sessionPort},
			{Name: "monitoring", ContainerPort: monitoringPort},
		},
		ReadinessProbe: &corev1.Probe{
			ProbeHandler:     corev1.ProbeHandler{GRPC: &corev1.GRPCAction{Port: monitoringPort}},
			PeriodSeconds:    2,
			TimeoutSeconds:   5,
			FailureThreshold: 5,
		},
		// Not its health: a server that waits for the directory gains nothing from a restart.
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
