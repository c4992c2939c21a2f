package specs

import (
	"fmt"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"ixward/operators/api/v1alpha1"
	"ixward/operators/internal/scheduling"
)

// Slot is a slot's number. It gives the names of what belongs to the filter instance in it.
type Slot int32

// Name is the StatefulSet's.
func (s Slot) Name() string { return v1alpha1.FilterFleetName + "-" + s.label() }

// PodName is the one pod's.
func (s Slot) PodName() string { return s.Name() + "-0" }

// Endpoint is what members dial, given placement's. One wildcard record covers all slots.
func (s Slot) Endpoint(placement v1alpha1.Endpoint) string {
	return s.label() + "." + string(placement)
}

// label is the slot as a DNS label, and as the name of its port.
func (s Slot) label() string { return fmt.Sprint("slot-", int(s)) }

func (s Slot) labels() map[string]string {
	return s.labelsAs(FilterComponent)
}

func (s Slot) labelsAs(component string) map[string]string {
	all := scheduling.Labels(component)
	all["ixward.io/slot"] = strconv.Itoa(int(s))
	return all
}

// slotService has a port for every slot that there can be, so that scaling changes nothing in Envoy.
func slotService(metadata metav1.ObjectMeta, firstPort int32, slots Slot) *corev1.Service {
	// Members must still reach a pod that drains.
	spec := corev1.ServiceSpec{Type: corev1.ServiceTypeClusterIP, Selector: metadata.Labels, PublishNotReadyAddresses: true}
	for slot := range slots {
		port := corev1.ServicePort{Name: slot.label(), Port: firstPort + int32(slot), TargetPort: intstr.FromString(slot.label())}
		spec.Ports = append(spec.Ports, port)
	}
	return &corev1.Service{ObjectMeta: metadata, Spec: spec}
}
