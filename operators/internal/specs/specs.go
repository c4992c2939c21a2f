// Package specs builds the Kubernetes objects that run an operator's route servers, filter fleet and SplitBox. It
// needs no cluster.
package specs

import (
	"strconv"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"ixward/operators/api/v1alpha1"
	"ixward/operators/internal/scheduling"
)

const (
	component      = "route-server"
	sessionPort    = 7179
	monitoringPort = 9179
)

func labels() map[string]string {
	return scheduling.Labels(component)
}

func ownedBy(server *v1alpha1.RouteServer) metav1.ObjectMeta {
	return child(server, "RouteServer", server.Name, labels())
}

func child(owner metav1.Object, kind, name string, labels map[string]string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Name:      name,
		Namespace: owner.GetNamespace(),
		Labels:    labels,
		OwnerReferences: []metav1.OwnerReference{{
			APIVersion: v1alpha1.GroupVersion.String(),
			Kind:       kind,
			Name:       owner.GetName(),
			UID:        owner.GetUID(),
			Controller: new(true),
		}},
	}
}

// Service has a port for every pair that there can be, so that scaling changes nothing in Envoy. A port leads to the
// one pod that has a port of its name.
func Service(server *v1alpha1.RouteServer) *corev1.Service {
	spec := corev1.ServiceSpec{
		Type:     corev1.ServiceTypeClusterIP,
		Selector: labels(),
		// A server becomes ready only after the other server and the members have reached it.
		PublishNotReadyAddresses: true,
	}
	for pair := range Pair(v1alpha1.MaxPairs) {
		port := corev1.ServicePort{Name: pair.label(), Port: sessionPort + int32(pair), TargetPort: intstr.FromString(pair.label())}
		spec.Ports = append(spec.Ports, port)
	}
	return &corev1.Service{ObjectMeta: ownedBy(server), Spec: spec}
}

// Budget lets a drain take one serving pod, and then none until all serve again. It leaves out the pairs that the
// directory lacks, which never serve. A lone server may go too: members keep their routes while it moves.
func Budget(server *v1alpha1.RouteServer) *policyv1.PodDisruptionBudget {
	var pairs []string
	for _, pair := range server.Status.Pairs {
		if pair.InDirectory {
			pairs = append(pairs, strconv.Itoa(int(pair.Pair)))
		}
	}
	selector := &metav1.LabelSelector{MatchLabels: labels()}
	if len(pairs) > 0 {
		selector.MatchExpressions = []metav1.LabelSelectorRequirement{{Key: pairLabel, Operator: metav1.LabelSelectorOpIn, Values: pairs}}
	}
	return budget(ownedBy(server), selector, max(len(pairs)-1, 0))
}

func budget(metadata metav1.ObjectMeta, selector *metav1.LabelSelector, keep int) *policyv1.PodDisruptionBudget {
	return &policyv1.PodDisruptionBudget{
		ObjectMeta: metadata,
		Spec: policyv1.PodDisruptionBudgetSpec{
			Selector: selector,
			// Not maxUnavailable, which forgets a StatefulSet while it has no pod.
			MinAvailable:               new(intstr.FromInt(keep)),
			UnhealthyPodEvictionPolicy: new(policyv1.AlwaysAllow),
		},
	}
}
