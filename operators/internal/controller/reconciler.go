package controller

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"ixward/operators/api/v1alpha1"
	"ixward/operators/internal/rollout"
	"ixward/operators/internal/specs"
	registryv1 "ixward/proto/go/registry/v1"
)

const (
	// The registry may be restored from a backup at any time, and tells nobody.
	confirmInterval = 30 * time.Second
	retryInterval   = 2 * time.Second
)

type reconciler struct {
	cluster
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
	if failure != nil {
		halt(&server, failure, progress)
	}
	err := r.report(ctx, before, &server)
	if apierrors.IsConflict(err) {
		return reconcile.Result{RequeueAfter: retryInterval}, nil
	}
	if err := errors.Join(failure, err); err != nil {
		return reconcile.Result{}, err
	}
	if isSettled(&server) {
		return reconcile.Result{RequeueAfter: confirmInterval}, nil
	}
	return reconcile.Result{RequeueAfter: retryInterval}, nil
}

// converge does the work, and notes the outcome in the server's status.
func (r *reconciler) converge(ctx context.Context, server *v1alpha1.RouteServer) error {
	setRPKI(server)
	if server.Spec.Side != r.side {
		return refusal{"WrongSide", fmt.Errorf("this domain runs server %s, and no domain may run both", r.side)}
	}
	pairs := (*rollout.Pairs)(&server.Status.Pairs)
	*pairs = pairs.Resize(server.Spec.Pairs).Expire(time.Now())
	if _, err := r.observe(ctx, server); err != nil {
		return err
	}
	surplus, obstacle := pairs.Next(func(pair v1alpha1.PairStatus) bool { return pair.Pair >= server.Spec.Pairs && !pair.Unlisted })
	if surplus != nil {
		surplus.Unlisted = true
	}
	listing, workloads, err := r.applyServers(ctx, server)
	if err != nil {
		// The old pods may still be serving, so the registry must not hear of a new key or endpoint.
		return err
	}

	answer, unreachable := r.registry.replaceServers(ctx, listing)
	if unreachable == nil {
		*pairs = pairs.Follow(answer.GetDirectoryPairs(), time.Now())
		if err := r.prune(ctx, server, answer.GetDirectoryPairs()); err != nil {
			return err
		}
	}
	setRegistered(server, answer.GetListedPairs(), obstacle, unreachable)
	if err := r.apply(ctx, server, specs.Budget(server)); err != nil {
		return err
	}

	// The registry may have taken seconds to answer.
	pods, err := r.observe(ctx, server)
	if err != nil {
		return err
	}
	if obstacle, err = r.update(ctx, server, pods, workloads); err != nil {
		return err
	}
	set(server, v1alpha1.Reconciled, true, "Applied", "the servers' objects match the spec")
	setAvailable(server, obstacle)
	setServing(server)
	return nil
}

// applyServers makes the objects of the servers that are to be listed, and returns that list and their StatefulSets.
func (r *reconciler) applyServers(
	ctx context.Context, server *v1alpha1.RouteServer,
) (listing []*registryv1.RouteServer, workloads map[int32]*appsv1.StatefulSet, err error) {
	config, err := specs.Config(server)
	if err != nil {
		return nil, nil, err
	}
	objects, workloads := []client.Object{config, specs.Service(server)}, map[int32]*appsv1.StatefulSet{}
	for index := range server.Status.Pairs {
		status := &server.Status.Pairs[index]
		if status.Unlisted {
			continue
		}
		pair := specs.Pair(status.Pair)
		key, err := r.key(ctx, server, pair.KeySecretName(), pair.Labels())
		if err != nil {
			return nil, nil, err
		}
		status.PublicKey, status.Endpoint = base64.StdEncoding.EncodeToString(key), pair.Endpoint(server.Spec.Endpoint)
		listing = append(listing, &registryv1.RouteServer{Pair: uint32(pair), Key: key, Endpoint: status.Endpoint})
		workloads[status.Pair] = specs.Workload(server, pair, status.PublicKey, config)
		objects = append(objects, workloads[status.Pair])
	}
	return listing, workloads, r.apply(ctx, server, objects...)
}
