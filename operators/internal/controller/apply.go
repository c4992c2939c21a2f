package controller

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"ixward/operators/api/v1alpha1"
)

// apply makes the cluster hold these objects, and fills each with what the cluster then holds.
func (r *reconciler) apply(ctx context.Context, server *v1alpha1.RouteServer, objects ...client.Object) error {
	for _, object := range objects {
		kind, err := r.client.GroupVersionKindFor(object)
		if err != nil {
			return err
		}
		object.GetObjectKind().SetGroupVersionKind(kind)
		if err := r.applyOne(ctx, server, object); err != nil {
			return fmt.Errorf("cannot apply the %s %s: %w", kind.Kind, object.GetName(), err)
		}
	}
	return nil
}

func (r *reconciler) applyOne(ctx context.Context, server *v1alpha1.RouteServer, object client.Object) error {
	what := object.GetObjectKind().GroupVersionKind().Kind + " " + object.GetName()
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	if err != nil {
		return err
	}
	delete(fields, "status")
	applied := &unstructured.Unstructured{Object: fields}
	missing := apierrors.IsNotFound(r.client.Get(ctx, client.ObjectKeyFromObject(object), object.DeepCopyObject().(client.Object)))

	// The first try is without force, because the conflict says who changed what.
	err = r.client.Apply(ctx, client.ApplyConfigurationFromUnstructured(applied))
	if drift := err; apierrors.IsConflict(drift) {
		if err = r.client.Apply(ctx, client.ApplyConfigurationFromUnstructured(applied), client.ForceOwnership); err == nil {
			r.event(server, applied, corev1.EventTypeWarning, "DriftRepaired", fmt.Sprintf("undid a change to the %s: %v", what, drift))
		}
	}
	if err != nil {
		return err
	}
	if missing {
		r.event(server, applied, corev1.EventTypeNormal, "Created", "made the "+what)
	}
	return runtime.DefaultUnstructuredConverter.FromUnstructured(applied.Object, object)
}
