package controller

import (
	"context"
	"crypto/ed25519"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"ixward/operators/internal/specs"
)

// A resource is one of the group ixward.io.
type resource interface {
	client.Object
	Conditions() *[]metav1.Condition
}

// cluster is what the reconcilers of all resources do in Kubernetes.
type cluster struct {
	client client.Client
	events events.EventRecorder
}

// apply makes the cluster hold these objects, and fills each with what the cluster then holds.
func (r *cluster) apply(ctx context.Context, owner resource, objects ...client.Object) error {
	for _, object := range objects {
		kind, err := r.client.GroupVersionKindFor(object)
		if err != nil {
			return err
		}
		object.GetObjectKind().SetGroupVersionKind(kind)
		if err := r.applyOne(ctx, owner, object); err != nil {
			return fmt.Errorf("cannot apply the %s %s: %w", kind.Kind, object.GetName(), err)
		}
	}
	return nil
}

func (r *cluster) applyOne(ctx context.Context, owner resource, object client.Object) error {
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
			r.event(owner, applied, corev1.EventTypeWarning, "DriftRepaired", fmt.Sprintf("undid a change to the %s: %v", what, drift))
		}
	}
	if err != nil {
		return err
	}
	if missing {
		r.event(owner, applied, corev1.EventTypeNormal, "Created", "made the "+what)
	}
	return runtime.DefaultUnstructuredConverter.FromUnstructured(applied.Object, object)
}

// replace deletes an outdated pod, and never its successor.
func (r *cluster) replace(ctx context.Context, owner resource, pod *corev1.Pod) error {
	if err := r.client.Delete(ctx, pod, client.Preconditions{UID: &pod.UID}); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("cannot replace the pod %s: %w", pod.Name, err)
	}
	r.event(owner, pod, corev1.EventTypeNormal, "Replacing", "replacing the outdated pod "+pod.Name)
	return nil
}

// secret makes a Secret only if there is none. A create, unlike an apply, fails rather than replace one.
func (r *cluster) secret(ctx context.Context, owner resource, name string, generate func() (*corev1.Secret, error)) (*corev1.Secret, error) {
	secret := &corev1.Secret{}
	err := r.client.Get(ctx, client.ObjectKey{Namespace: owner.GetNamespace(), Name: name}, secret)
	if apierrors.IsNotFound(err) {
		if secret, err = generate(); err == nil {
			secret.Name, secret.Namespace = name, owner.GetNamespace()
			err = r.client.Create(ctx, secret)
		}
		if err == nil {
			r.event(owner, secret, corev1.EventTypeNormal, "KeyCreated", "made a key in the Secret "+name)
		}
	}
	if err != nil {
		return nil, refusal{"KeyUnavailable", err}
	}
	return secret, nil
}

// key returns the public half of the key in a Secret, which gets these labels if it has to be made.
func (r *cluster) key(ctx context.Context, owner resource, name string, labels map[string]string) (ed25519.PublicKey, error) {
	secret, err := r.secret(ctx, owner, name, func() (*corev1.Secret, error) { return specs.NewKey(labels) })
	if err != nil {
		return nil, err
	}
	key, err := specs.PublicKey(secret)
	if err != nil {
		return nil, invalidKey(err)
	}
	return key, nil
}

func invalidKey(cause error) error {
	return refusal{"KeyInvalid", fmt.Errorf("%w: replace it, or delete it to get a new key", cause)}
}
