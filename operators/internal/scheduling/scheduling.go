// Package scheduling turns the Scheduling of any ixward resource into fields of its pods.
package scheduling

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ixward/operators/api/v1alpha1"
)

// Labels are those of every pod of a component. Anti-affinity and the chart's NetworkPolicies select by them.
func Labels(component string) map[string]string {
	return map[string]string{"app.kubernetes.io/name": "ixward", "app.kubernetes.io/component": component}
}

// Apply sets where the pod runs, and gives its first container the extended resources.
func Apply(rules v1alpha1.Scheduling, pod *corev1.PodSpec) {
	pod.NodeSelector = rules.NodeSelector
	pod.Tolerations = rules.Tolerations
	affinity := corev1.Affinity{NodeAffinity: rules.NodeAffinity, PodAntiAffinity: antiAffinity(rules.AntiAffinity)}
	if affinity != (corev1.Affinity{}) {
		pod.Affinity = &affinity
	}

	resources := pod.Containers[0].Resources.DeepCopy()
	for name, amount := range rules.ExtendedResources {
		// Devices cannot be overcommitted, so Kubernetes wants the request to equal the limit.
		for _, list := range []*corev1.ResourceList{&resources.Requests, &resources.Limits} {
			if *list == nil {
				*list = corev1.ResourceList{}
			}
			(*list)[corev1.ResourceName(name)] = amount
		}
	}
	pod.Containers[0].Resources = *resources
}

// Spread puts a component's pods on different nodes, where there are enough.
func Spread(component string) []corev1.TopologySpreadConstraint {
	return []corev1.TopologySpreadConstraint{{
		MaxSkew:           1,
		TopologyKey:       corev1.LabelHostname,
		WhenUnsatisfiable: corev1.ScheduleAnyway,
		LabelSelector:     &metav1.LabelSelector{MatchLabels: Labels(component)},
	}}
}

func antiAffinity(separations []v1alpha1.Separation) *corev1.PodAntiAffinity {
	if len(separations) == 0 {
		return nil
	}
	var required []corev1.PodAffinityTerm
	var preferred []corev1.WeightedPodAffinityTerm
	for _, separation := range separations {
		term := corev1.PodAffinityTerm{
			LabelSelector: &metav1.LabelSelector{MatchLabels: Labels(separation.Component)},
			// The empty selector means every namespace, so the other operator's too.
			NamespaceSelector: &metav1.LabelSelector{},
			TopologyKey:       separation.TopologyKey,
		}
		if separation.Required {
			required = append(required, term)
		} else {
			preferred = append(preferred, corev1.WeightedPodAffinityTerm{Weight: 100, PodAffinityTerm: term})
		}
	}
	return &corev1.PodAntiAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution:  required,
		PreferredDuringSchedulingIgnoredDuringExecution: preferred,
	}
}
