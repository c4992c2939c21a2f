package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// FilterFleetName is the name of a namespace's one FilterFleet.
const FilterFleetName = "ixward-filter"

// MaxSlots is how many instances Envoy has a way to.
const MaxSlots = 64

// Placement is the service that gives each slice its instances.
// +kubebuilder:validation:XValidation:rule="has(self.storage) == has(oldSelf.storage) && (!has(self.storage) || self.storage == oldSelf.storage)",message="storage cannot change: delete the FilterFleet and make it again, which keeps its keys"
type Placement struct {
	// The ixward-placement image.
	// +kubebuilder:validation:MinLength=1
	Image string `json:"image"`

	// As in a container.
	// +optional
	Resources corev1.ResourceRequirements `json:"resources,omitzero"`

	// Where the pod may run.
	// +optional
	Scheduling Scheduling `json:"scheduling,omitzero"`

	// A volume for the directory, the quotas and the records that the registry has yet to take.
	// +optional
	Storage *Storage `json:"storage,omitempty"`
}

// FilterFleetSpec describes the exchange's filter instances and their placement.
// +kubebuilder:validation:XValidation:rule="self.exchange.rootKey != self.partner.rootKey",message="the exchange and the partner need different root keys"
// +kubebuilder:validation:XValidation:rule="self.minInstances <= size(self.slots)",message="minInstances is above the number of slots, and each instance needs one"
// +kubebuilder:validation:XValidation:rule="!has(self.maxInstances) || self.maxInstances <= size(self.slots)",message="maxInstances is above the number of slots, and each instance needs one"
// +kubebuilder:validation:XValidation:rule="!has(self.maxInstances) || self.minInstances <= self.maxInstances",message="minInstances is above maxInstances"
// +kubebuilder:validation:XValidation:rule="has(self.port.attachment) || self.slots.all(slot, !has(slot.mac))",message="a slot's mac needs port.attachment, because Multus sets it"
// +kubebuilder:validation:XValidation:rule="self.endpoint.split(':')[0] != self.exchange.registry.split(':')[0] && self.endpoint.split(':')[0] != self.partner.registry.split(':')[0]",message="the endpoint needs a name that no registry has, because Envoy tells them apart by name"
type FilterFleetSpec struct {
	// What members dial for placement. Slot N has "slot-N." before this name.
	// +kubebuilder:validation:XValidation:rule="self.indexOf(':') <= 245",message="the name may have 245 characters, so that slot-63. fits before it"
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="endpoint cannot change, because agents would lose every instance at once: delete the FilterFleet and make it again"
	Endpoint Endpoint `json:"endpoint"`

	// The operator of the fleet.
	Exchange Operator `json:"exchange"`

	// The other signer of the directory.
	Partner Operator `json:"partner"`

	// The directory lists them all, whether or not an instance runs in them.
	// +listType=map
	// +listMapKey=number
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=64
	Slots []Slot `json:"slots"`

	// How many instances run when there is no demand.
	// +optional
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=1
	MinInstances int32 `json:"minInstances,omitempty"`

	// The most that demand may start. By default, one for each slot. An update may use one further slot.
	// +optional
	// +kubebuilder:validation:Minimum=1
	MaxInstances int32 `json:"maxInstances,omitempty"`

	// What one instance can filter. Placement plans by it.
	// +optional
	// +kubebuilder:default=10
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=800
	GigabitsPerSecond int32 `json:"gigabitsPerSecond,omitempty"`

	// What protects the rules from the exchange.
	Enclave Enclave `json:"enclave"`

	// How an instance reaches the peering LAN.
	Port Port `json:"port"`

	// The ixward-filter image.
	// +kubebuilder:validation:MinLength=1
	Image string `json:"image"`

	// As in a container, for both images.
	// +optional
	// +kubebuilder:default=IfNotPresent
	// +kubebuilder:validation:Enum=Always;IfNotPresent;Never
	ImagePullPolicy corev1.PullPolicy `json:"imagePullPolicy,omitempty"`

	// Names of Secrets with which to pull the images.
	// +optional
	ImagePullSecrets []string `json:"imagePullSecrets,omitempty"`

	// An instance's CPU and memory. By default it is guaranteed two whole CPUs for each queue and one more.
	// +optional
	Resources corev1.ResourceRequirements `json:"resources,omitzero"`

	// Where the instances may run, besides what the enclave and the port need.
	// +optional
	Scheduling Scheduling `json:"scheduling,omitzero"`

	// The one placement of the fleet.
	Placement Placement `json:"placement"`
}

// Most is the number of instances that demand may start.
func (s *FilterFleetSpec) Most() int {
	if s.MaxInstances == 0 {
		return len(s.Slots)
	}
	return int(s.MaxInstances)
}

// FilterFleet is the exchange's verifiable DDoS filter: its instances, and their placement.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=ixward
// +kubebuilder:metadata:annotations="helm.sh/resource-policy=keep"
// +kubebuilder:validation:XValidation:rule="self.metadata.name == 'ixward-filter'",message="the name must be ixward-filter: the directory lists one fleet"
// +kubebuilder:printcolumn:name="Enclave",type=string,JSONPath=`.status.enclave`
// +kubebuilder:printcolumn:name="Serving",type=integer,JSONPath=`.status.serving`
// +kubebuilder:printcolumn:name="Wanted",type=integer,JSONPath=`.status.wanted`
// +kubebuilder:printcolumn:name="Registered",type=string,JSONPath=`.status.conditions[?(@.type=="Registered")].status`
// +kubebuilder:printcolumn:name="Scheduled",type=string,JSONPath=`.status.conditions[?(@.type=="Scheduled")].status`
// +kubebuilder:printcolumn:name="Available",type=string,JSONPath=`.status.conditions[?(@.type=="Available")].status`
// +kubebuilder:printcolumn:name="Capacity",type=string,JSONPath=`.status.conditions[?(@.type=="Capacity")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type FilterFleet struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec FilterFleetSpec `json:"spec"`
	// +optional
	Status FilterFleetStatus `json:"status,omitzero"`
}

// FilterFleetList is a list of FilterFleets.
// +kubebuilder:object:root=true
type FilterFleetList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []FilterFleet `json:"items"`
}
