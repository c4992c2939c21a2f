package v1alpha1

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
