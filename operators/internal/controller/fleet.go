package controller

import (
	"context"
	"crypto/ed25519"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"ixward/operators/api/v1alpha1"
	"ixward/operators/internal/scheduling"
	"ixward/operators/internal/specs"
	directoryv1 "ixward/proto/go/directory/v1"
)

// demandInterval is how long a flood may wait before the operator hears that it needs another instance.
var demandInterval = 3 * time.Second

// joinGrace lets an instance that still has slices find a placement that has restarted.
var joinGrace = 30 * time.Second

type fleetReconciler struct {
	cluster
	config Config
	// told means that the registry may list a fleet on this operator's word. One that staff listed is left alone.
	told bool
	// joining has, for each pod that is Joining, since when placement has answered without it.
	joining map[types.UID]time.Time
}

// fleetParts is what the instances' objects and the directory's entry are made from.
type fleetParts struct {
	hostKey, placementKey ed25519.PublicKey
	config                *corev1.ConfigMap
}

func (r *fleetReconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	var fleet v1alpha1.FilterFleet
	err := r.client.Get(ctx, request.NamespacedName, &fleet)
	if apierrors.IsNotFound(err) || err == nil && !fleet.DeletionTimestamp.IsZero() {
		return reconcile.Result{}, r.unlist(ctx)
	}
	if err != nil {
		return reconcile.Result{}, err
	}

	err = r.record(ctx, &fleet, fleetProgress, func() error {
		fleet.Status.ObservedGeneration = fleet.Generation
		return r.converge(ctx, &fleet)
	})
	if err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: demandInterval}, nil
}

// converge does the work, and notes the outcome in the fleet's status.
func (r *fleetReconciler) converge(ctx context.Context, fleet *v1alpha1.FilterFleet) error {
	setEnclave(fleet)
	if r.config.Side != v1alpha1.SideA {
		return refusal{"WrongSide", errors.New("this is the partner's domain, and only the exchange has a filter fleet")}
	}
	if err := checkAddresses(fleet); err != nil {
		return refusal{"AddressInUse", err}
	}
	parts, err := r.applyShared(ctx, fleet)
	if err != nil {
		return err
	}
	demand, silence := readDemand(ctx, r.config.Placement)
	found, err := r.observe(ctx, fleet, parts, demand)
	if err != nil {
		return err
	}
	step := found.Next()
	if err := r.take(ctx, fleet, parts, found, step); err != nil {
		return err
	}
	if err := r.apply(ctx, fleet, specs.FilterBudget(fleet, found.Unevictable())); err != nil {
		return err
	}
	set(fleet, v1alpha1.Reconciled, true, "Applied", "the fleet's objects match the spec")
	r.setFleetScheduled(ctx, fleet, found)
	setFleetAvailable(fleet, found, step)
	setCapacity(fleet, found, silence)

	// Last, because a registry that is down may take seconds to fail, and scaling does not need it.
	r.told = true
	listed, unreachable := r.config.Registry.setFleet(ctx, listing(fleet, parts))
	setListed(fleet, "this fleet", "placement and every slot", listed, unreachable)
	return nil
}

// applyShared makes the keys, placement, and what all instances share.
func (r *fleetReconciler) applyShared(ctx context.Context, fleet *v1alpha1.FilterFleet) (parts fleetParts, err error) {
	if parts.hostKey, err = r.key(ctx, fleet, specs.FilterKeySecret, scheduling.Labels(specs.FilterComponent)); err != nil {
		return parts, err
	}
	if parts.placementKey, err = r.key(ctx, fleet, specs.PlacementKeySecret, scheduling.Labels(specs.PlacementComponent)); err != nil {
		return parts, err
	}
	if fleet.Status.SimulatedPolicy, err = r.simulatedPolicy(ctx, fleet); err != nil {
		return parts, err
	}
	if parts.config, err = specs.FilterConfig(fleet); err != nil {
		return parts, err
	}
	config, err := specs.PlacementConfig(fleet)
	if err != nil {
		return parts, err
	}
	placement := specs.Placement(fleet, base64.StdEncoding.EncodeToString(parts.placementKey), config)
	return parts, r.apply(ctx, fleet, config, specs.PlacementService(fleet), placement, parts.config.DeepCopy(), specs.FilterService(fleet))
}

func (r *fleetReconciler) simulatedPolicy(ctx context.Context, fleet *v1alpha1.FilterFleet) (string, error) {
	if !fleet.Spec.Enclave.Simulated {
		return "", nil
	}
	secret, err := r.secret(ctx, fleet, specs.SimulatorSecret, specs.NewSimulator)
	if err != nil {
		return "", err
	}
	policy, err := specs.SimulatedPolicy(secret)
	if err != nil {
		return "", invalidKey(err)
	}
	return policy, nil
}

// checkAddresses refuses two instances on one address, and new addresses for one that runs. The API server cannot see
// the slots that are still leaving.
func checkAddresses(fleet *v1alpha1.FilterFleet) error {
	taken := holders{}
	for _, slot := range slotsOf(fleet) {
		moved := func(old v1alpha1.SlotStatus) bool {
			return old.Number == slot.Number && old.State != v1alpha1.InstanceIdle && !slices.Equal(old.Addresses, slot.Addresses)
		}
		if slices.ContainsFunc(fleet.Status.Slots, moved) {
			return fmt.Errorf("slot %d still has an instance with other addresses: leave it out until that has gone", slot.Number)
		}
		if err := claim(taken, slot.Number, slot.Addresses); err != nil {
			return fmt.Errorf("%w; if one is being removed, leave the other out until its instance has gone", err)
		}
	}
	return nil
}

// listing is the fleet's entry in the directory.
func listing(fleet *v1alpha1.FilterFleet, parts fleetParts) *directoryv1.FilterFleet {
	entry := &directoryv1.FilterFleet{Placement: &directoryv1.Server{Key: parts.placementKey, Endpoint: string(fleet.Spec.Endpoint)}}
	for _, slot := range fleet.Status.Slots {
		host := &directoryv1.FilterHost{Server: &directoryv1.Server{Key: parts.hostKey, Endpoint: slot.Endpoint}, Addresses: packed(slot.Addresses)}
		entry.Hosts = append(entry.Hosts, host)
	}
	return entry
}

// unlist takes a deleted fleet out of the directory. There is no finalizer, which an uninstall would wait on for ever.
func (r *fleetReconciler) unlist(ctx context.Context) error {
	if !r.told {
		return nil
	}
	_, err := r.config.Registry.setFleet(ctx, nil)
	r.told = err != nil
	return err
}
