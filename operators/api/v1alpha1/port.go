package v1alpha1

import "k8s.io/apimachinery/pkg/api/resource"

// Address is an IP address on the peering LAN.
// +kubebuilder:validation:MaxLength=45
// +kubebuilder:validation:XValidation:rule="isIP(self)",message="must be an IP address with no prefix length, such as 192.0.2.200"
type Address string

// Slot is a place on the peering LAN in which one instance may run.
type Slot struct {
	// From 0 to 63, or to 15 in a SplitBox. It names the slot's endpoint and pod.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=63
	Number int32 `json:"number"`

	// What neighbours use as the next hop: at most one for each IP version.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=2
	// +kubebuilder:validation:XValidation:rule="size(self) < 2 || self[0].contains(':') != self[1].contains(':')",message="a slot takes at most one address for each IP version"
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="a slot's addresses cannot change, because traffic may be steered to them: add a slot with another number, and remove this one"
	Addresses []Address `json:"addresses"`

	// The MAC to ask of the Multus attachment, for a switch that admits only listed ones.
	// +optional
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^[0-9a-fA-F][02468aceACE](:[0-9a-fA-F]{2}){5}$')",message="must be a unicast MAC, such as 02:00:5e:00:53:01"
	MAC string `json:"mac,omitempty"`
}

// Port is an instance's device on the peering LAN.
// +kubebuilder:validation:XValidation:rule="has(self.sriov) != has(self.interface)",message="set either sriov for a virtual function, or interface for a kernel device"
// +kubebuilder:validation:XValidation:rule="!has(self.interface) || has(self.attachment) != (has(self.hostNetwork) && self.hostNetwork)",message="an interface comes either from attachment, or from the node with hostNetwork: true"
// +kubebuilder:validation:XValidation:rule="!has(self.sriov) || !(has(self.hostNetwork) && self.hostNetwork)",message="sriov needs no hostNetwork: the device plugin hands the function to the pod"
// +kubebuilder:validation:XValidation:rule="has(self.sriov) || self.mtu <= 1500",message="an mtu above 1500 needs sriov"
type Port struct {
	// A virtual function that DPDK drives.
	// +optional
	SRIOV *SRIOV `json:"sriov,omitempty"`

	// A kernel device, which DPDK reads through a packet socket. It is slow, and meant for trials.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:XValidation:rule="self.matches('^[a-zA-Z0-9][-_.a-zA-Z0-9]{0,14}$')",message="must be an interface's name, of at most 15 characters"
	Interface string `json:"interface,omitempty"`

	// A Multus NetworkAttachmentDefinition, as NAME or NAMESPACE/NAME. It makes the interface, or sets the function's
	// VLAN and MAC.
	// +optional
	// +kubebuilder:validation:MaxLength=317
	// +kubebuilder:validation:XValidation:rule="self.matches('^([-a-z0-9]+/)?[-.a-z0-9]+$')",message="must be a NetworkAttachmentDefinition, as NAME or NAMESPACE/NAME"
	Attachment string `json:"attachment,omitempty"`

	// The interface is the node's own, so a node runs one instance.
	// +optional
	HostNetwork bool `json:"hostNetwork,omitempty"`

	// Each has two polling threads in a filter, and one in SplitBox.
	// +optional
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=16
	Queues int32 `json:"queues,omitempty"`

	// The longest IP packet.
	// +optional
	// +kubebuilder:default=1500
	// +kubebuilder:validation:Minimum=1280
	// +kubebuilder:validation:Maximum=9180
	MTU int32 `json:"mtu,omitempty"`
}

// SRIOV is a pool of the SR-IOV network device plugin, and the memory that DPDK needs for one of its functions.
// +kubebuilder:validation:XValidation:rule="quantity(string(self.hugepages)).isInteger() && quantity(string(self.hugepages)).asInteger() > 0 && quantity(string(self.hugepages)).asInteger() % quantity(self.hugepageSize).asInteger() == 0",message="hugepages must be a whole number of pages of hugepageSize"
type SRIOV struct {
	// The pool, such as intel.com/peering_lan. Its functions are bound to vfio-pci.
	// +kubebuilder:validation:MaxLength=317
	// +kubebuilder:validation:XValidation:rule="self.matches('^[-.a-z0-9]+/[-_a-zA-Z0-9]+$')",message="must be the device plugin's resourcePrefix and resourceName, such as intel.com/peering_lan"
	Resource string `json:"resource"`

	// The size of the nodes' hugepages.
	// +optional
	// +kubebuilder:default="1Gi"
	// +kubebuilder:validation:Enum="2Mi";"1Gi"
	HugepageSize string `json:"hugepageSize,omitempty"`

	// How much of them an instance gets.
	// +optional
	// +kubebuilder:default="1Gi"
	Hugepages *resource.Quantity `json:"hugepages,omitempty"`
}
