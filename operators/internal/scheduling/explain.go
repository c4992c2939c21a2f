package scheduling

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Lacking names the labels and resources for want of which the nodes that come nearest cannot take a pod, even when
// empty. It is empty if some node has them all. The scheduler's own message never names a label.
func Lacking(pod *corev1.PodSpec, nodes []corev1.Node) string {
	const shown = 3
	var nearest []string
	var fewest int
	for _, node := range nodes {
		wants := lacking(pod, &node)
		if len(wants) == 0 {
			return ""
		}
		if nearest == nil || len(wants) < fewest {
			nearest, fewest = nil, len(wants)
		}
		if len(wants) == fewest && len(nearest) < shown {
			nearest = append(nearest, node.Name+" lacks "+strings.Join(wants, ", "))
		}
	}
	return strings.Join(nearest, "; ")
}

func lacking(pod *corev1.PodSpec, node *corev1.Node) (wants []string) {
	for _, label := range slices.Sorted(maps.Keys(pod.NodeSelector)) {
		if value, has := node.Labels[label]; !has || value != pod.NodeSelector[label] {
			wants = append(wants, fmt.Sprintf("the label %s=%s", label, pod.NodeSelector[label]))
		}
	}
	requests := pod.Containers[0].Resources.Requests
	for _, name := range slices.Sorted(maps.Keys(requests)) {
		if needed, has := requests[name], node.Status.Allocatable[name]; has.Cmp(needed) < 0 {
			wants = append(wants, fmt.Sprintf("the resource %s (%s of %s)", name, &has, &needed))
		}
	}
	return wants
}
