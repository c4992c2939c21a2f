package controller

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials/insecure"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"ixward/operators/api/v1alpha1"
	surelinkv1 "ixward/proto/go/surelink/v1"
)

// RunMember keeps a tunnel's links as its Surelinks describe them, until ctx ends. It takes no lease, because it runs
// in the tunnel's one pod.
func RunMember(ctx context.Context, server *rest.Config, config MemberConfig) error {
	// gRPC's own backoff would leave a restarted tunnel unread for up to two minutes.
	promptly := grpc.ConnectParams{Backoff: backoff.Config{BaseDelay: linkInterval, Multiplier: 1, MaxDelay: linkInterval}, MinConnectTimeout: tunnelTimeout}
	connection, err := grpc.NewClient("unix:"+config.Socket, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithConnectParams(promptly))
	if err != nil {
		return fmt.Errorf("cannot dial the tunnel at %s: %w", config.Socket, err)
	}
	defer func() { _ = connection.Close() }()

	operator, err := manager.New(server, manager.Options{
		Scheme:  newScheme(),
		Cache:   cache.Options{DefaultNamespaces: map[string]cache.Config{config.Namespace: {}}},
		Client:  client.Options{FieldOwner: operatorName},
		Metrics: monitoring(config.Monitoring),
	})
	if err != nil {
		return fmt.Errorf("cannot reach Kubernetes: %w", err)
	}
	err = builder.ControllerManagedBy(operator).
		For(&v1alpha1.Surelink{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		WithOptions(options()).
		Complete(&linkReconciler{
			cluster: cluster{operator.GetClient(), operator.GetEventRecorder(operatorName)},
			fresh:   operator.GetAPIReader(),
			tunnel:  surelinkv1.NewLinkServiceClient(connection),
			release: config.Release,
		})
	if err != nil {
		return err
	}
	return operator.Start(ctx)
}

// RemoveLinks deletes a tunnel's Surelinks, and returns once they have gone. It comes before an uninstall, after which
// nothing would end their finalizers or take their routes off the node.
func RemoveLinks(ctx context.Context, server *rest.Config, config MemberConfig) error {
	direct, err := client.New(server, client.Options{Scheme: newScheme()})
	if err != nil {
		return fmt.Errorf("cannot reach Kubernetes: %w", err)
	}
	return wait.PollUntilContextCancel(ctx, 500*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		links, err := linksOf(ctx, direct, config.Namespace, config.Release)
		for _, link := range links {
			if link.DeletionTimestamp.IsZero() {
				slog.Info("deleting a Surelink, which its tunnel's pod must take down", "name", link.Name)
				if err := direct.Delete(ctx, &link); client.IgnoreNotFound(err) != nil {
					return false, fmt.Errorf("cannot delete the Surelink %s: %w", link.Name, err)
				}
			}
		}
		return len(links) == 0, err
	})
}

func linksOf(ctx context.Context, reader client.Reader, namespace, release string) ([]v1alpha1.Surelink, error) {
	var all v1alpha1.SurelinkList
	if err := reader.List(ctx, &all, client.InNamespace(namespace)); err != nil {
		return nil, fmt.Errorf("cannot list the Surelinks: %w", err)
	}
	return slices.DeleteFunc(all.Items, func(link v1alpha1.Surelink) bool { return link.Spec.Release != release }), nil
}
