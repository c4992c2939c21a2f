package v1alpha1

import "k8s.io/apimachinery/pkg/api/resource"

// Enclave is the backend that judges packets.
// +kubebuilder:validation:XValidation:rule="has(self.sgx) != (has(self.simulated) && self.simulated)",message="set either sgx, or simulated: true for a trial that protects nothing from the exchange"
type Enclave struct {
	// Needs nodes with Intel's SGX device plugin.
	// +optional
	SGX *SGX `json:"sgx,omitempty"`

	// An ordinary process, which members accept only with the policy in the status.
	// +optional
	Simulated bool `json:"simulated,omitempty"`
}

// SGX says where an enclave's collateral comes from.
type SGX struct {
	// The caching service, such as https://pccs.example.net:8081.
	// +kubebuilder:validation:MaxLength=300
	// +kubebuilder:validation:XValidation:rule="self.matches('^https://[^/@ ]+(/sgx/certification/v4)?/?$')",message="must be a URL such as https://pccs.example.net:8081"
	PCCS string `json:"pccs"`

	// The CA certificate, in PEM, that vouches for it. By default, the system's roots.
	// +optional
	CA Certificate `json:"ca,omitempty"`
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

	// Each has two polling threads.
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
