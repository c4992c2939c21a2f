package specs

import (
	"fmt"
	"strconv"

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
	all := scheduling.Labels(FilterComponent)
	all["ixward.io/slot"] = strconv.Itoa(int(s))
	return all
}
