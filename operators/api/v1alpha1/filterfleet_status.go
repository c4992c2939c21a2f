package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// The conditions of a FilterFleet, besides Reconciled, Registered and Available.
const (
	// Scheduled means that every instance has a node.
	Scheduled = "Scheduled"
	// Capacity means that placement asks for no more instances.
	Capacity = "Capacity"
	// Confidential means that the instances run in SGX enclaves.
	Confidential = "Confidential"
)

// InstanceState is what a slot holds.
// +kubebuilder:validation:Enum=Idle;Unschedulable;Starting;Joining;Serving;Draining
type InstanceState string

// The states, in the order of an instance's life.
const (
	// InstanceIdle is a slot with no instance.
	InstanceIdle InstanceState = "Idle"
	// InstanceUnschedulable fits no node.
	InstanceUnschedulable InstanceState = "Unschedulable"
	// InstanceStarting has no pod that listens.
	InstanceStarting InstanceState = "Starting"
	// InstanceJoining listens, but placement does not vouch for it. It may hold slices.
	InstanceJoining InstanceState = "Joining"
	// InstanceServing is live at placement.
	InstanceServing InstanceState = "Serving"
	// InstanceDraining has been told to stop, and hands its slices over.
	InstanceDraining InstanceState = "Draining"
)

// SlotStatus is one slot and its instance.
type SlotStatus struct {
	// As in the spec.
	Number int32 `json:"number"`

	// As in the spec. A slot that has left the spec stays in the directory with these, until its instance has gone.
	Addresses []string `json:"addresses"`

	// What members dial.
	Endpoint string `json:"endpoint"`

	// Idle, Unschedulable, Starting, Joining, Serving or Draining.
	State InstanceState `json:"state"`

	// Where the pod runs.
	// +optional
	Node string `json:"node,omitempty"`

	// How many slices placement has given it.
	// +optional
	Slices int32 `json:"slices,omitempty"`
}

// FilterFleetStatus is what the operator last saw.
type FilterFleetStatus struct {
	// The generation that the conditions describe.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// sgx or simulated.
	// +optional
	Enclave string `json:"enclave,omitempty"`

	// For a simulated fleet, the attestation policy under which a member accepts it, in JSON.
	// +optional
	SimulatedPolicy string `json:"simulatedPolicy,omitempty"`

	// How many instances are live at placement.
	// +optional
	Serving int32 `json:"serving"`

	// How many the minimum, the maximum and the demand call for.
	// +optional
	Wanted int32 `json:"wanted"`

	// The slots, with any removed ones whose instances have yet to go.
	// +optional
	// +listType=map
	// +listMapKey=number
	Slots []SlotStatus `json:"slots,omitempty"`

	// Reconciled, Registered, Scheduled, Available, Capacity and Confidential.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// Conditions are those of the status.
func (f *FilterFleet) Conditions() *[]metav1.Condition { return &f.Status.Conditions }
