package specs

import (
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ixward/operators/api/v1alpha1"
	"ixward/operators/internal/scheduling"
)

// The Service has this port for slot 0, and the next for each further slot.
const splitBoxPort = 7445

// A host gives its members 20 seconds to move.
const handOverSeconds = 30

// A host's own default for quotas.total-memory-mib.
const defaultTablesMiB = 768

// Host is the number of a SplitBox's slot. It gives the names of what belongs to the entry or processor in it.
type Host int32

// Name is the StatefulSet's.
func (h Host) Name() string { return v1alpha1.SplitBoxName + "-" + Slot(h).label() }

// PodName is the one pod's.
func (h Host) PodName() string { return h.Name() + "-0" }

// KeySecretName is the Secret with the host's own key. With a common one, a processor could collect every share.
func (h Host) KeySecretName() string { return h.Name() + "-key" }

// Labels are on all that belongs to the host.
func (h Host) Labels(role v1alpha1.Role) map[string]string {
	return Slot(h).labelsAs(SplitBoxComponent(role))
}

// SplitBoxComponent labels all that belongs to a role.
func SplitBoxComponent(role v1alpha1.Role) string { return "splitbox-" + string(role) }

func ofSplitBox(box *v1alpha1.SplitBox) metav1.ObjectMeta {
	return child(box, "SplitBox", box.Name, scheduling.Labels(SplitBoxComponent(box.Spec.Role)))
}

// hostPorts differ from the filter's, the agent's and the other role's, any of which may share a node's network.
func hostPorts(spec *v1alpha1.SplitBoxSpec) (session, monitoring int32) {
	switch {
	case !spec.Port.HostNetwork:
		return splitBoxPort, monitoringPort
	case spec.Role == v1alpha1.RoleEntry:
		return splitBoxPort, 9183
	default:
		return splitBoxPort + 1, 9184
	}
}

// SplitBoxService leads to each slot's host.
func SplitBoxService(box *v1alpha1.SplitBox) *corev1.Service {
	return slotService(ofSplitBox(box), splitBoxPort, v1alpha1.MaxHosts)
}

// SplitBoxBudget lets a drain take one host at a time, and none that members cannot do without.
func SplitBoxBudget(box *v1alpha1.SplitBox) *policyv1.PodDisruptionBudget {
	metadata := ofSplitBox(box)
	return budget(metadata, &metav1.LabelSelector{MatchLabels: metadata.Labels}, max(len(box.Spec.Slots)-1, box.Spec.Role.Fewest()))
}

// SplitBoxConfig holds the configuration that all hosts read. The directory tells each its addresses, by its key.
func SplitBoxConfig(box *v1alpha1.SplitBox) (*corev1.ConfigMap, error) {
	spec, files := &box.Spec, folder{}
	session, monitoring := hostPorts(spec)
	settings := section{
		"key":        keyFile,
		"listen":     fmt.Sprintf("[::]:%d", session),
		"monitoring": fmt.Sprintf("[::]:%d", monitoring),
		"directory":  directory(spec.Exchange, spec.Partner, files),
		"port":       device(spec.Port),
	}
	if spec.Quotas != (v1alpha1.SplitBoxQuotas{}) {
		settings["quotas"] = quotas(spec.Quotas)
	}
	return configMap(ofSplitBox(box), settings, files)
}

func quotas(given v1alpha1.SplitBoxQuotas) section {
	return section{
		"rows":                given.Rows,
		"masks":               given.Masks,
		"prefixes":            given.Prefixes,
		"epochs":              given.Epochs,
		"set-ups-per-minute":  given.SetUpsPerMinute,
		"megabits-per-second": given.MegabitsPerSecond,
		"total-memory-mib":    given.TotalMemoryMiB,
	}.given()
}

// SplitBoxHost runs the entry or processor in one slot. Two pods would answer for the same addresses, hence a
// StatefulSet.
func SplitBoxHost(box *v1alpha1.SplitBox, slot v1alpha1.Slot, publicKey string, config *corev1.ConfigMap) *appsv1.StatefulSet {
	spec, host := &box.Spec, Host(slot.Number)
	session, monitoring := hostPorts(spec)
	tablesMiB := max(spec.Quotas.TotalMemoryMiB, defaultTablesMiB)
	program := corev1.Container{
		Name:            string(spec.Role),
		Image:           spec.Image,
		ImagePullPolicy: spec.ImagePullPolicy,
		Args:            []string{string(spec.Role), "--config", configFolder + "/" + configFile},
		Ports:           []corev1.ContainerPort{{Name: Slot(host).label(), ContainerPort: session}},
		Resources:       guaranteed(spec.Resources, spec.Port.Queues+1, tablesMiB+256*(spec.Port.Queues+1)),
	}
	if sriov := spec.Port.SRIOV; sriov != nil {
		program.Args = append(program.Args, "--pci-variable", pciVariable(sriov))
	}
	files := projected(configFiles(config), secretFile(host.KeySecretName(), keyFile, keyFile))
	pod, annotations := confined(program, monitoring, spec.ImagePullSecrets, files, scratch("state")), fingerprint(publicKey, config)
	pod.TerminationGracePeriodSeconds = new(int64(handOverSeconds))
	pod.TopologySpreadConstraints = scheduling.Spread(SplitBoxComponent(spec.Role))
	attach(&pod, annotations, spec.Port, slot, apart(spec))
	return single(child(box, "SplitBox", host.Name(), host.Labels(spec.Role)), box.Name, annotations, pod)
}

// apart adds the separations on which privacy rests to the user's own rules.
func apart(spec *v1alpha1.SplitBoxSpec) v1alpha1.Scheduling {
	rules := spec.Scheduling
	from := func(role v1alpha1.Role) {
		separation := v1alpha1.Separation{Component: SplitBoxComponent(role), TopologyKey: corev1.LabelHostname, Required: true}
		rules.AntiAffinity = append(slices.Clip(rules.AntiAffinity), separation)
	}
	if spec.Role == v1alpha1.RoleProcessor {
		from(v1alpha1.RoleProcessor)
	}
	if !spec.ShareNodesWithOtherRole {
		from(spec.Role.Other())
	}
	return rules
}
