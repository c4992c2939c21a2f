package controller

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"ixward/operators/api/v1alpha1"
)

// routineReasons make a condition false, and are no cause for a warning.
var routineReasons = []string{"RollingOut", "AwaitingDirectory", "ScalingDown", "Starting", "ScalingUp"}

// report writes the status, and then an event for each change in it.
func (r *reconciler) report(ctx context.Context, before, server *v1alpha1.RouteServer) error {
	server.Status.ObservedGeneration = server.Generation
	if err := r.writeStatus(ctx, before, server); err != nil {
		return client.IgnoreNotFound(err)
	}
	for _, old := range before.Status.Pairs {
		for _, pair := range server.Status.Pairs {
			if pair.Pair == old.Pair && old.PublicKey != "" && old.PublicKey != pair.PublicKey {
				note := fmt.Sprintf("in pair %d, the key %s replaces %s", pair.Pair, pair.PublicKey, old.PublicKey)
				r.event(server, nil, corev1.EventTypeWarning, "KeyChanged", note)
			}
		}
	}
	return nil
}

// record runs converge, and writes the status that it leaves. If it fails, the later conditions become unknown.
func (r *cluster) record(ctx context.Context, owner resource, later []string, converge func() error) error {
	before := owner.DeepCopyObject().(resource)
	failure := converge()
	if failure != nil {
		halt(owner, failure, later)
	}
	err := r.writeStatus(ctx, before, owner)
	if apierrors.IsConflict(err) {
		err = nil
	}
	return errors.Join(failure, client.IgnoreNotFound(err))
}

// writeStatus also makes an event of each condition whose reason has changed.
func (r *cluster) writeStatus(ctx context.Context, before, owner resource) error {
	// With the lock, a stale cache can neither hide a change nor repeat its event.
	if err := r.client.Status().Patch(ctx, owner, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})); err != nil {
		return err
	}
	for _, condition := range *owner.Conditions() {
		old := meta.FindStatusCondition(*before.Conditions(), condition.Type)
		if condition.Status == metav1.ConditionUnknown || old != nil && old.Reason == condition.Reason {
			continue
		}
		severity := corev1.EventTypeWarning
		if condition.Status == metav1.ConditionTrue || slices.Contains(routineReasons, condition.Reason) {
			severity = corev1.EventTypeNormal
		}
		r.event(owner, nil, severity, condition.Reason, condition.Message)
	}
	return nil
}

func (r *cluster) event(owner resource, related runtime.Object, severity, reason, note string) {
	// The API server refuses a note of more than 1,024 bytes.
	r.events.Eventf(owner, related, severity, reason, "Reconcile", "%.900s", note)
}
