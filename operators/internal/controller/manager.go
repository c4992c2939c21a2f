// Package controller keeps a namespace's route servers, filter fleet and SplitBox running, and listed with its
// registry. At a member, it keeps a tunnel's links as the Surelinks describe them.
package controller

import (
	"context"
	"fmt"
	"net/http"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"ixward/operators/api/v1alpha1"
	"ixward/operators/internal/specs"
)

// operatorName is on the lease, on events and on the fields that the operator owns.
const operatorName = "ixward-operator"

// Run serves until ctx ends, and reconciles while it holds the namespace's lease.
func Run(ctx context.Context, server *rest.Config, config Config) error {
	operator, err := manager.New(server, manager.Options{
		Scheme: newScheme(),
		// But for StatefulSets, the Role allows a list or a watch only if it asks for a name.
		Cache: cache.Options{
			DefaultNamespaces:    map[string]cache.Config{config.Namespace: {}},
			DefaultFieldSelector: named(v1alpha1.RouteServerName),
			ByObject: map[client.Object]cache.ByObject{
				&appsv1.StatefulSet{}:   {Field: fields.Everything()},
				&v1alpha1.FilterFleet{}: {Field: named(v1alpha1.FilterFleetName)},
				&v1alpha1.SplitBox{}:    {Field: named(v1alpha1.SplitBoxName)},
			},
		},
		Client: client.Options{
			FieldOwner: operatorName,
			// A stale key would be listed with the registry, and a stale pod would let a second server be stopped.
			Cache: &client.CacheOptions{DisableFor: []client.Object{&corev1.Secret{}, &corev1.Pod{}}},
		},
		LeaderElection:                true,
		LeaderElectionID:              operatorName,
		LeaderElectionNamespace:       config.Namespace,
		LeaderElectionReleaseOnCancel: true,
		Metrics:                       monitoring(config.Monitoring),
	})
	if err != nil {
		return fmt.Errorf("cannot reach Kubernetes: %w", err)
	}

	// Not by owner reference: the key has none, and the removal of one is drift like any other.
	toServer := handler.EnqueueRequestsFromMapFunc(func(context.Context, client.Object) []reconcile.Request {
		return []reconcile.Request{{NamespacedName: client.ObjectKey{Namespace: config.Namespace, Name: v1alpha1.RouteServerName}}}
	})
	watches := builder.ControllerManagedBy(operator).
		For(&v1alpha1.RouteServer{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		WithOptions(options())
	for _, kind := range []client.Object{&corev1.ConfigMap{}, &corev1.Service{}, &appsv1.StatefulSet{}, &policyv1.PodDisruptionBudget{}} {
		watches = watches.Watches(kind, toServer)
	}
	// A watch can ask for only one name, so each key has its own.
	for pair := range specs.Pair(v1alpha1.MaxPairs) {
		key, err := cache.New(server, cache.Options{
			HTTPClient:           operator.GetHTTPClient(),
			Mapper:               operator.GetRESTMapper(),
			DefaultNamespaces:    map[string]cache.Config{config.Namespace: {}},
			DefaultFieldSelector: named(pair.KeySecretName()),
		})
		if err == nil {
			err = operator.Add(key)
		}
		if err != nil {
			return fmt.Errorf("cannot watch the Secret %s: %w", pair.KeySecretName(), err)
		}
		watches = watches.WatchesRawSource(source.Kind[client.Object](key, &corev1.Secret{}, toServer))
	}
	err = watches.Complete(&reconciler{
		cluster:  cluster{operator.GetClient(), operator.GetEventRecorder(operatorName)},
		side:     config.Side,
		registry: config.Registry,
	})
	if err != nil {
		return err
	}
	if err := addPacketServices(operator, config); err != nil {
		return err
	}
	return operator.Start(ctx)
}

// addPacketServices adds the reconcilers of the fleet and of SplitBox. They read nothing from a cache, where a stale
// object would let a second pod be stopped.
func addPacketServices(operator manager.Manager, config Config) error {
	direct, err := client.New(operator.GetConfig(), client.Options{
		HTTPClient: operator.GetHTTPClient(), Scheme: operator.GetScheme(), Mapper: operator.GetRESTMapper(), FieldOwner: operatorName,
	})
	if err != nil {
		return err
	}
	uncached := cluster{direct, operator.GetEventRecorder(operatorName)}
	// It runs every few seconds for the demand, so it need watch nothing else.
	err = builder.ControllerManagedBy(operator).
		For(&v1alpha1.FilterFleet{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		WithOptions(options()).
		Complete(&fleetReconciler{cluster: uncached, config: config})
	if err != nil {
		return err
	}
	return builder.ControllerManagedBy(operator).
		For(&v1alpha1.SplitBox{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Owns(&appsv1.StatefulSet{}).
		WithOptions(options()).
		Complete(&splitBoxReconciler{cluster: uncached, config: config})
}

func newScheme() *runtime.Scheme {
	scheme := runtime.NewScheme()
	kinds := runtime.NewSchemeBuilder(corev1.AddToScheme, appsv1.AddToScheme, policyv1.AddToScheme, v1alpha1.AddToScheme)
	utilruntime.Must(kinds.AddToScheme(scheme))
	return scheme
}

func monitoring(address string) metrics.Options {
	return metrics.Options{BindAddress: address, ExtraHandlers: map[string]http.Handler{"/healthz": healthz.CheckHandler{Checker: healthz.Ping}}}
}

func options() controller.Options {
	return controller.Options{
		RateLimiter: workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](100*time.Millisecond, confirmInterval),
		// Run may be called again in one process.
		SkipNameValidation: new(true),
	}
}

func named(name string) fields.Selector {
	return fields.OneTermEqualSelector("metadata.name", name)
}
