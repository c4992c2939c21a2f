package controller

import (
	"context"
	"encoding/base64"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"ixward/operators/api/v1alpha1"
	"ixward/operators/internal/rollout"
	"ixward/operators/internal/scheduling"
	"ixward/operators/internal/specs"
	directoryv1 "ixward/proto/go/directory/v1"
)

type splitBoxReconciler struct {
	cluster
	config Config
	// told means that the registry may list hosts on this operator's word. Those that staff listed are left alone.
	told bool
}

// A host is an entry or a processor as the operator finds it. It may have no pod.
type host struct {
	workload *appsv1.StatefulSet
	pod      *corev1.Pod
}

func (r *splitBoxReconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	var box v1alpha1.SplitBox
	err := r.client.Get(ctx, request.NamespacedName, &box)
	if apierrors.IsNotFound(err) || err == nil && !box.DeletionTimestamp.IsZero() {
		return reconcile.Result{}, r.unlist(ctx)
	}
	if err != nil {
		return reconcile.Result{}, err
	}
	err = r.record(ctx, &box, splitBoxProgress, func() error {
		box.Status.ObservedGeneration = box.Generation
		return r.converge(ctx, &box)
	})
	if err != nil {
		return reconcile.Result{}, err
	}
	if slices.ContainsFunc(splitBoxProgress, func(kind string) bool { return !meta.IsStatusConditionTrue(box.Status.Conditions, kind) }) {
		return reconcile.Result{RequeueAfter: retryInterval}, nil
	}
	return reconcile.Result{RequeueAfter: confirmInterval}, nil
}

// converge does the work, and notes the outcome in the status.
func (r *splitBoxReconciler) converge(ctx context.Context, box *v1alpha1.SplitBox) error {
	if box.Spec.Role.Side() != r.config.Side {
		return refusal{"WrongSide", fmt.Errorf("this domain may have the role %s alone: with both, it could work out members' rules", box.Spec.Role.Other())}
	}
	taken := holders{}
	for _, slot := range box.Spec.Slots {
		if err := claim(taken, slot.Number, slot.Addresses); err != nil {
			return refusal{"AddressInUse", err}
		}
	}
	listing, hosts, err := r.applyHosts(ctx, box)
	if err != nil {
		// The old pods may still be serving, so the registry must not hear of a new key.
		return err
	}

	r.told = true
	listed, unreachable := r.config.Registry.setSplitBoxHosts(ctx, r.config.Side, listing)
	setListed(box, "these hosts", "every slot", listed, unreachable)
	if unreachable == nil && listed {
		if err := r.prune(ctx, box); err != nil {
			return err
		}
	}

	// Only now, because the registry may have taken seconds to answer.
	if err := r.observe(ctx, box, hosts); err != nil {
		return err
	}
	obstacle, err := r.update(ctx, box, hosts)
	if err != nil {
		return err
	}
	set(box, v1alpha1.Reconciled, true, "Applied", "the hosts' objects match the spec")
	r.setHostsScheduled(ctx, box, hosts)
	setHostsAvailable(box, obstacle)
	return nil
}

// applyHosts makes the keys and objects, which replaces no pod, and returns the hosts' entries in the directory.
func (r *splitBoxReconciler) applyHosts(
	ctx context.Context, box *v1alpha1.SplitBox,
) (listing []*directoryv1.SplitboxHost, hosts map[int32]*host, err error) {
	config, err := specs.SplitBoxConfig(box)
	if err != nil {
		return nil, nil, err
	}
	objects, hosts := []client.Object{config, specs.SplitBoxService(box), specs.SplitBoxBudget(box)}, map[int32]*host{}
	var statuses []v1alpha1.HostStatus
	for _, slot := range box.Spec.Slots {
		name := specs.Host(slot.Number)
		key, err := r.key(ctx, box, name.KeySecretName(), name.Labels(box.Spec.Role))
		if err != nil {
			return nil, nil, err
		}
		status := v1alpha1.HostStatus{
			Number:    slot.Number,
			Endpoint:  specs.Slot(slot.Number).Endpoint(box.Spec.Endpoint),
			PublicKey: base64.StdEncoding.EncodeToString(key),
			State:     v1alpha1.InstanceStarting,
		}
		server := &directoryv1.Server{Key: key, Endpoint: status.Endpoint}
		listing = append(listing, &directoryv1.SplitboxHost{Server: server, Addresses: packed(slot.Addresses)})
		hosts[slot.Number] = &host{workload: specs.SplitBoxHost(box, slot, status.PublicKey, config)}
		statuses, objects = append(statuses, status), append(objects, hosts[slot.Number].workload)
	}
	if err := r.apply(ctx, box, objects...); err != nil {
		return nil, nil, err
	}
	box.Status.Slots = statuses
	return listing, hosts, nil
}

// observe finds each host's pod, and notes its state.
func (r *splitBoxReconciler) observe(ctx context.Context, box *v1alpha1.SplitBox, hosts map[int32]*host) error {
	for index := range box.Status.Slots {
		status, pod := &box.Status.Slots[index], &corev1.Pod{}
		err := r.client.Get(ctx, client.ObjectKey{Namespace: box.Namespace, Name: specs.Host(status.Number).PodName()}, pod)
		if apierrors.IsNotFound(err) {
			continue
		}
		if err != nil {
			return fmt.Errorf("cannot read the pod of slot %d: %w", status.Number, err)
		}
		found := hosts[status.Number]
		found.pod, status.Node = pod, pod.Spec.NodeName
		status.State = instanceState(found.workload, pod, stateOf(pod) == v1alpha1.ServerServing)
		status.UpToDate = observed(found.workload) && !outdated(found.workload, pod)
	}
	return nil
}

// update replaces one outdated pod, if the others can spare it. Otherwise it says what the update waits for.
func (r *splitBoxReconciler) update(ctx context.Context, box *v1alpha1.SplitBox, hosts map[int32]*host) (obstacle string, err error) {
	next, obstacle := rollout.NextHost(box.Status.Slots, func(status v1alpha1.HostStatus) bool {
		return status.State != v1alpha1.InstanceDraining && outdated(hosts[status.Number].workload, hosts[status.Number].pod)
	})
	if next == nil {
		return obstacle, nil
	}
	if err := r.replace(ctx, box, hosts[next.Number].pod); err != nil {
		return "", err
	}
	next.State = v1alpha1.InstanceDraining
	return "", nil
}

// prune removes the hosts whose slots have left the spec. Call it once they have left the directory too, since members
// use them until then. Their keys stay.
func (r *splitBoxReconciler) prune(ctx context.Context, box *v1alpha1.SplitBox) error {
	var existing appsv1.StatefulSetList
	labels := client.MatchingLabels(scheduling.Labels(specs.SplitBoxComponent(box.Spec.Role)))
	if err := r.client.List(ctx, &existing, client.InNamespace(box.Namespace), labels); err != nil {
		return fmt.Errorf("cannot list the hosts: %w", err)
	}
	for _, workload := range existing.Items {
		wanted := func(slot v1alpha1.Slot) bool { return specs.Host(slot.Number).Name() == workload.Name }
		if !metav1.IsControlledBy(&workload, box) || slices.ContainsFunc(box.Spec.Slots, wanted) {
			continue
		}
		if err := r.client.Delete(ctx, &workload); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("cannot remove the StatefulSet %s: %w", workload.Name, err)
		}
		r.event(box, &workload, corev1.EventTypeNormal, "Removed", "removed "+workload.Name)
	}
	return nil
}

// unlist takes a deleted SplitBox out of the directory. As for the fleet, there is no finalizer.
func (r *splitBoxReconciler) unlist(ctx context.Context) error {
	if !r.told {
		return nil
	}
	_, err := r.config.Registry.setSplitBoxHosts(ctx, r.config.Side, nil)
	r.told = err != nil
	return err
}
