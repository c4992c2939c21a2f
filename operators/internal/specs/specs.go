// Package specs builds the Kubernetes objects that run a route server. It needs no cluster.
package specs

import (
	"crypto/sha256"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"ixward/operators/api/v1alpha1"
	"ixward/operators/internal/scheduling"
)

const (
	sessionPort    = 7179
	monitoringPort = 9179
)

// RouteServer is everything that one RouteServer owns.
type RouteServer struct {
	Config   *corev1.ConfigMap
	Service  *corev1.Service
	Budget   *policyv1.PodDisruptionBudget
	Workload *appsv1.StatefulSet
}

// ForRouteServer builds the objects for a server with this public key.
func ForRouteServer(server *v1alpha1.RouteServer, publicKey string) (RouteServer, error) {
	files, err := configFiles(&server.Spec)
	if err != nil {
		return RouteServer{}, err
	}
	// The server reads its key and configuration once, so a change in either has to replace the pod.
	annotations := map[string]string{
		"ixward.io/public-key":    publicKey,
		"ixward.io/configuration": fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", files))),
	}
	return RouteServer{
		Config:   &corev1.ConfigMap{ObjectMeta: ownedBy(server), Data: files},
		Service:  service(server),
		Budget:   budget(server),
		Workload: workload(server, annotations),
	}, nil
}

func labels() map[string]string {
	return scheduling.Labels("route-server")
}

func ownedBy(server *v1alpha1.RouteServer) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Name:      server.Name,
		Namespace: server.Namespace,
		Labels:    labels(),
		OwnerReferences: []metav1.OwnerReference{{
			APIVersion: v1alpha1.GroupVersion.String(),
			Kind:       "RouteServer",
			Name:       server.Name,
			UID:        server.UID,
			Controller: new(true),
		}},
	}
}

func service(server *v1alpha1.RouteServer) *corev1.Service {
	return &corev1.Service{
		ObjectMeta: ownedBy(server),
		Spec: corev1.ServiceSpec{
			Type:     corev1.ServiceTypeClusterIP,
			Selector: labels(),
			Ports:    []corev1.ServicePort{{Name: "sessions", Port: sessionPort, TargetPort: intstr.FromInt32(sessionPort)}},
		},
	}
}

// budget lets a node drain: members keep their routes while the one pod moves, and a stricter budget would block for good.
func budget(server *v1alpha1.RouteServer) *policyv1.PodDisruptionBudget {
	return &policyv1.PodDisruptionBudget{
		ObjectMeta: ownedBy(server),
		Spec: policyv1.PodDisruptionBudgetSpec{
			Selector:                   &metav1.LabelSelector{MatchLabels: labels()},
			MaxUnavailable:             new(intstr.FromInt32(1)),
			UnhealthyPodEvictionPolicy: new(policyv1.AlwaysAllow),
		},
	}
}
