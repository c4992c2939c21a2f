package controller

import (
	"context"
	"crypto/ed25519"
	"encoding/base64"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"ixward/operators/api/v1alpha1"
	"ixward/operators/internal/specs"
)

const (
	// The registry may be restored from a backup at any time, and tells nobody.
	confirmInterval = 30 * time.Second
	retryInterval   = 2 * time.Second
)

type reconciler struct {
	client   client.Client
	events   events.EventRecorder
	side     v1alpha1.Side
	registry Registry
}

func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	var server v1alpha1.RouteServer
	if err := r.client.Get(ctx, request.NamespacedName, &server); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	if !server.DeletionTimestamp.IsZero() {
		return reconcile.Result{}, nil
	}

	before := server.DeepCopy()
	failure := r.converge(ctx, &server)
	err := r.report(ctx, before, &server)
	if apierrors.IsConflict(err) {
		return reconcile.Result{RequeueAfter: retryInterval}, nil
	}
	if err := errors.Join(failure, err); err != nil {
		return reconcile.Result{}, err
	}
	if meta.IsStatusConditionFalse(server.Status.Conditions, v1alpha1.Registered) {
		return reconcile.Result{RequeueAfter: retryInterval}, nil
	}
	return reconcile.Result{RequeueAfter: confirmInterval}, nil
}

// converge does the work, and notes the outcome in the server's status. An error is one that another try may cure.
func (r *reconciler) converge(ctx context.Context, server *v1alpha1.RouteServer) error {
	if server.Spec.Side != r.side {
		halt(server, "WrongSide", fmt.Sprintf("this domain runs server %s, and no domain may run both", r.side))
		return nil
	}
	secret, err := r.keySecret(ctx, server)
	if err != nil {
		halt(server, "KeyUnavailable", err.Error())
		return err
	}
	key, err := specs.PublicKey(secret)
	if err != nil {
		halt(server, "KeyInvalid", err.Error()+": replace it, or delete it to get a new key")
		return nil
	}
	server.Status.PublicKey = base64.StdEncoding.EncodeToString(key)

	objects, err := specs.ForRouteServer(server, server.Status.PublicKey)
	if err == nil {
		err = r.apply(ctx, server, objects.Config, objects.Service, objects.Budget, objects.Workload)
	}
	if err != nil {
		// The old pod may still be serving, so the registry must not hear of a new key or endpoint.
		halt(server, "ApplyFailed", err.Error())
		return err
	}
	set(server, v1alpha1.Reconciled, true, "Applied", "the server's objects match its spec")
	setAvailable(server, objects.Workload)

	listed, err := r.registry.setRouteServer(ctx, key, server.Spec.Endpoint)
	setRegistered(server, listed, err)
	return nil
}

// keySecret makes a key only if there is no Secret. A create, unlike an apply, fails rather than replace one.
func (r *reconciler) keySecret(ctx context.Context, server *v1alpha1.RouteServer) (*corev1.Secret, error) {
	secret := &corev1.Secret{}
	err := r.client.Get(ctx, client.ObjectKey{Namespace: server.Namespace, Name: specs.KeySecretName}, secret)
	if !apierrors.IsNotFound(err) {
		return secret, err
	}
	_, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	if secret, err = specs.KeySecret(server.Namespace, key); err != nil {
		return nil, err
	}
	if err := r.client.Create(ctx, secret); err != nil {
		return nil, err
	}
	r.event(server, secret, corev1.EventTypeNormal, "KeyCreated", "made a key in the Secret "+secret.Name)
	return secret, nil
}
