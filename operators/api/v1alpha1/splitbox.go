package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// SplitBoxName is the name of a namespace's one SplitBox.
const SplitBoxName = "ixward-splitbox"

// MaxHosts is how many entries or processors Envoy has a way to.
const MaxHosts = 16

// Role is an operator's part in SplitBox.
// +kubebuilder:validation:Enum=entry;processor
type Role string

// The exchange's role, and the partner's.
const (
	RoleEntry     Role = "entry"
	RoleProcessor Role = "processor"
)

// Side is the only one that may have the role.
func (r Role) Side() Side {
	if r == RoleEntry {
		return SideA
	}
	return SideB
}

// Other is the other operator's role.
func (r Role) Other() Role {
	if r == RoleEntry {
		return RoleProcessor
	}
	return RoleEntry
}

// Fewest is how many hosts of the role a member needs at the least.
func (r Role) Fewest() int {
	if r == RoleEntry {
		return 1
	}
	return 2
}

// SplitBoxSpec describes the exchange's entries, or the partner's processors.
// +kubebuilder:validation:XValidation:rule="self.exchange.rootKey != self.partner.rootKey",message="the exchange and the partner need different root keys, or one operator would run both entries and processors"
// +kubebuilder:validation:XValidation:rule="self.role == 'entry' || size(self.slots) >= 2",message="a member needs at least two processors, so give at least two slots"
// +kubebuilder:validation:XValidation:rule="has(self.port.attachment) || self.slots.all(slot, !has(slot.mac))",message="a slot's mac needs port.attachment, because Multus sets it"
// +kubebuilder:validation:XValidation:rule="self.port.mtu >= 1500",message="SplitBox's datagrams need a port.mtu of at least 1500"
type SplitBoxSpec struct {
	// entry at the exchange, and processor at the partner.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="role cannot change: no operator may run both entries and processors"
	Role Role `json:"role"`

	// Members dial slot N at "slot-N." before this name.
	// +kubebuilder:validation:XValidation:rule="self.indexOf(':') <= 245",message="the name may have 245 characters, so that slot-15. fits before it"
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="endpoint cannot change, because members would lose every host at once: delete the SplitBox and make it again"
	Endpoint Endpoint `json:"endpoint"`

	// The operator of the entries.
	Exchange Operator `json:"exchange"`

	// The operator of the processors.
	Partner Operator `json:"partner"`

	// One host runs in each.
	// +listType=map
	// +listMapKey=number
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:XValidation:rule="self.all(slot, slot.number < 16)",message="a SplitBox's slots have the numbers 0 to 15"
	Slots []Slot `json:"slots"`

	// How a host reaches the peering LAN.
	Port Port `json:"port"`

	// What members may use of each host.
	// +optional
	Quotas SplitBoxQuotas `json:"quotas,omitzero"`

	// The ixward-splitbox image.
	// +kubebuilder:validation:MinLength=1
	Image string `json:"image"`

	// As in a container.
	// +optional
	// +kubebuilder:default=IfNotPresent
	// +kubebuilder:validation:Enum=Always;IfNotPresent;Never
	ImagePullPolicy corev1.PullPolicy `json:"imagePullPolicy,omitempty"`

	// Names of Secrets with which to pull the image.
	// +optional
	ImagePullSecrets []string `json:"imagePullSecrets,omitempty"`

	// A host's CPU and memory. By default it is guaranteed a whole CPU for each queue and one more.
	// +optional
	Resources corev1.ResourceRequirements `json:"resources,omitzero"`

	// Where the hosts may run, besides what the port needs. Two processors never share a node.
	// +optional
	Scheduling Scheduling `json:"scheduling,omitzero"`

	// Lets an entry and a processor share a node, if both operators say so. It is for a trial: whoever controls that
	// node can work out members' rules.
	// +optional
	ShareNodesWithOtherRole bool `json:"shareNodesWithOtherRole,omitempty"`
}

// SplitBoxQuotas are for each member at each host, but for totalMemoryMiB. One that is left out has the host's default.
type SplitBoxQuotas struct {
	// Of a table at a processor.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=250000
	Rows int32 `json:"rows,omitempty"`

	// Of a table.
	// +optional
	// +kubebuilder:validation:Minimum=4
	// +kubebuilder:validation:Maximum=1024
	Masks int32 `json:"masks,omitempty"`

	// At an entry.
	// +optional
	// +kubebuilder:validation:Minimum=1
	Prefixes int32 `json:"prefixes,omitempty"`

	// At a processor, with those that are ending.
	// +optional
	// +kubebuilder:validation:Minimum=3
	Epochs int32 `json:"epochs,omitempty"`

	// Refused ones count.
	// +optional
	// +kubebuilder:validation:Minimum=1
	SetUpsPerMinute int32 `json:"setUpsPerMinute,omitempty"`

	// The packets and tokens that an entry sends for a member.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=400000
	MegabitsPerSecond int32 `json:"megabitsPerSecond,omitempty"`

	// For all members' tables at a processor. A host's default memory grows with it.
	// +optional
	// +kubebuilder:validation:Minimum=16
	// +kubebuilder:validation:Maximum=1048576
	TotalMemoryMiB int32 `json:"totalMemoryMiB,omitempty"`
}

// HostStatus is the entry or processor in one slot.
type HostStatus struct {
	// As in the spec.
	Number int32 `json:"number"`

	// What members dial.
	Endpoint string `json:"endpoint"`

	// The public half of the host's key.
	PublicKey string `json:"publicKey"`

	// Unschedulable, Starting, Joining (it listens, but is not ready for members), Serving or Draining.
	State InstanceState `json:"state"`

	// Where the pod runs.
	// +optional
	Node string `json:"node,omitempty"`

	// The pod has the current spec.
	// +optional
	UpToDate bool `json:"upToDate"`
}

// SplitBoxStatus is what the operator last saw.
type SplitBoxStatus struct {
	// The generation that the conditions describe.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// How many hosts are ready for members.
	// +optional
	Serving int32 `json:"serving"`

	// The hosts, by slot.
	// +optional
	// +listType=map
	// +listMapKey=number
	Slots []HostStatus `json:"slots,omitempty"`

	// Reconciled, Registered, Scheduled and Available.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// SplitBox is one operator's part of the private firewall: the exchange's entries, or the partner's processors.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:path=splitboxes,categories=ixward
// +kubebuilder:metadata:annotations="helm.sh/resource-policy=keep"
// +kubebuilder:validation:XValidation:rule="self.metadata.name == 'ixward-splitbox'",message="the name must be ixward-splitbox, so that a namespace has one role"
// +kubebuilder:printcolumn:name="Role",type=string,JSONPath=`.spec.role`
// +kubebuilder:printcolumn:name="Serving",type=integer,JSONPath=`.status.serving`
// +kubebuilder:printcolumn:name="Registered",type=string,JSONPath=`.status.conditions[?(@.type=="Registered")].status`
// +kubebuilder:printcolumn:name="Scheduled",type=string,JSONPath=`.status.conditions[?(@.type=="Scheduled")].status`
// +kubebuilder:printcolumn:name="Available",type=string,JSONPath=`.status.conditions[?(@.type=="Available")].status`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type SplitBox struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec SplitBoxSpec `json:"spec"`
	// +optional
	Status SplitBoxStatus `json:"status,omitzero"`
}

// Conditions are those of the status.
func (b *SplitBox) Conditions() *[]metav1.Condition { return &b.Status.Conditions }

// SplitBoxList is a list of SplitBoxes.
// +kubebuilder:object:root=true
type SplitBoxList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []SplitBox `json:"items"`
}
