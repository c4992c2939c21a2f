package controller

import (
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"ixward/operators/api/v1alpha1"
	"ixward/operators/internal/rollout"
	"ixward/operators/internal/specs"
)

// observe notes each server's state, and returns the pods that are not already stopping, by pair.
func (r *reconciler) observe(ctx context.Context, server *v1alpha1.RouteServer) (map[int32]*corev1.Pod, error) {
	pods := map[int32]*corev1.Pod{}
	for index := range server.Status.Pairs {
		pair, pod := &server.Status.Pairs[index], &corev1.Pod{}
		err := r.client.Get(ctx, client.ObjectKey{Namespace: server.Namespace, Name: specs.Pair(pair.Pair).PodName()}, pod)
		if client.IgnoreNotFound(err) != nil {
			return nil, fmt.Errorf("cannot read the pod of pair %d: %w", pair.Pair, err)
		}
		pair.State = v1alpha1.ServerDown
		if err == nil && pod.DeletionTimestamp.IsZero() {
			pods[pair.Pair], pair.State = pod, stateOf(pod)
		}
	}
	return pods, nil
}

func stateOf(pod *corev1.Pod) v1alpha1.ServerState {
	// The condition, unlike the container's status, also turns false when the node is lost.
	ready := func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue }
	waiting := func(c corev1.ContainerStatus) bool { return c.Started == nil || !*c.Started }
	switch containers := pod.Status.ContainerStatuses; {
	case slices.ContainsFunc(pod.Status.Conditions, ready):
		return v1alpha1.ServerServing
	case len(containers) == 0 || slices.ContainsFunc(containers, waiting):
		return v1alpha1.ServerDown
	default:
		return v1alpha1.ServerUnpaired
	}
}

// update replaces one outdated pod, if the other pairs can spare it. Otherwise it says what the update waits for.
func (r *reconciler) update(
	ctx context.Context, server *v1alpha1.RouteServer, pods map[int32]*corev1.Pod, workloads map[int32]*appsv1.StatefulSet,
) (obstacle string, err error) {
	pairs, allObserved := rollout.Pairs(server.Status.Pairs), true
	for index, pair := range pairs {
		pod, workload := pods[pair.Pair], workloads[pair.Pair]
		current := workload != nil && observed(workload)
		pairs[index].UpToDate = current && pod != nil && !outdated(workload, pod)
		allObserved = allObserved && (current || workload == nil)
	}
	if !allObserved {
		// Until then, a pod could come back as it was.
		return "", nil
	}
	next, obstacle := pairs.Next(func(pair v1alpha1.PairStatus) bool { return !pair.UpToDate && !pair.Unlisted && pods[pair.Pair] != nil })
	if next == nil {
		return obstacle, nil
	}
	if err := r.replace(ctx, server, pods[next.Pair]); err != nil {
		return "", err
	}
	next.State = v1alpha1.ServerDown
	return "", nil
}

// prune removes the servers that have left both the status and the directory. Their keys and volumes stay.
func (r *reconciler) prune(ctx context.Context, server *v1alpha1.RouteServer, directory []uint32) error {
	for pair := range specs.Pair(v1alpha1.MaxPairs) {
		kept := slices.ContainsFunc(server.Status.Pairs, func(p v1alpha1.PairStatus) bool { return p.Pair == int32(pair) })
		if kept || slices.Contains(directory, uint32(pair)) {
			continue
		}
		workload := &appsv1.StatefulSet{}
		err := r.client.Get(ctx, client.ObjectKey{Namespace: server.Namespace, Name: pair.Name()}, workload)
		if err == nil {
			err = r.client.Delete(ctx, workload)
		}
		if err == nil {
			r.event(server, workload, corev1.EventTypeNormal, "Removed", fmt.Sprintf("removed the server of pair %d", pair))
		} else if client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("cannot remove the server of pair %d: %w", pair, err)
		}
	}
	return nil
}
