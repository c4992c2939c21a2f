package controller

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"ixward/operators/api/v1alpha1"
)

func setAvailable(server *v1alpha1.RouteServer, workload *appsv1.StatefulSet) {
	switch seen := workload.Status; {
	case seen.ObservedGeneration != workload.Generation || seen.UpdatedReplicas != 1 || seen.Replicas != 1:
		set(server, v1alpha1.Available, false, "RollingOut", "the pod is being made or replaced")
	case seen.ReadyReplicas != 1:
		set(server, v1alpha1.Available, false, "PodNotReady", "the pod is starting, or waits for a directory that lists its key")
	default:
		set(server, v1alpha1.Available, true, "Listening", "the pod is listening")
	}
}

func setRegistered(server *v1alpha1.RouteServer, listed bool, err error) {
	switch {
	case err != nil:
		set(server, v1alpha1.Registered, false, "RegistryFailed", err.Error())
	case !listed:
		set(server, v1alpha1.Registered, false, "AwaitingDirectory", "the registry has the server, but both operators have yet to sign a directory with it")
	default:
		set(server, v1alpha1.Registered, true, "Listed", "the directory lists the server's key and endpoint")
	}
}

func set(server *v1alpha1.RouteServer, kind string, holds bool, reason, message string) {
	status := metav1.ConditionFalse
	if holds {
		status = metav1.ConditionTrue
	}
	setStatus(server, kind, status, reason, message)
}

// halt says why the operator went no further. Whatever runs is left as it is.
func halt(server *v1alpha1.RouteServer, reason, message string) {
	set(server, v1alpha1.Reconciled, false, reason, message)
	for _, kind := range []string{v1alpha1.Available, v1alpha1.Registered} {
		setStatus(server, kind, metav1.ConditionUnknown, "NotReconciled", "see the condition Reconciled")
	}
}

func setStatus(server *v1alpha1.RouteServer, kind string, status metav1.ConditionStatus, reason, message string) {
	meta.SetStatusCondition(&server.Status.Conditions, metav1.Condition{
		Type: kind, Status: status, Reason: reason, Message: message, ObservedGeneration: server.Generation,
	})
}

// report writes the status, and then an event for each change in it.
func (r *reconciler) report(ctx context.Context, before, server *v1alpha1.RouteServer) error {
	server.Status.ObservedGeneration = server.Generation
	// With the lock, a stale cache can neither hide a change nor repeat its event.
	if err := r.client.Status().Patch(ctx, server, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})); err != nil {
		return client.IgnoreNotFound(err)
	}
	if old := before.Status.PublicKey; old != "" && old != server.Status.PublicKey {
		r.event(server, nil, corev1.EventTypeWarning, "KeyChanged", "the key "+server.Status.PublicKey+" replaces "+old)
	}
	for _, condition := range server.Status.Conditions {
		old := meta.FindStatusCondition(before.Status.Conditions, condition.Type)
		if condition.Status == metav1.ConditionUnknown || old != nil && old.Reason == condition.Reason {
			continue
		}
		severity := corev1.EventTypeWarning
		if condition.Status == metav1.ConditionTrue || condition.Reason == "RollingOut" || condition.Reason == "AwaitingDirectory" {
			severity = corev1.EventTypeNormal
		}
		r.event(server, nil, severity, condition.Reason, condition.Message)
	}
	return nil
}

func (r *reconciler) event(server *v1alpha1.RouteServer, related runtime.Object, severity, reason, note string) {
	// The API server refuses a note of more than 1,024 bytes.
	r.events.Eventf(server, related, severity, reason, "Reconcile", "%.900s", note)
}
