package v1alpha1

// Selection configures SELECT-BEST. What is left out keeps the server's default. Of the two operators' rankings,
// period and busyPercent, the stricter holds.
type Selection struct {
	// How many rankings each member submits in an epoch. By default 16.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=32
	Rankings int32 `json:"rankings,omitempty"`

	// The least time between epochs. By default 30s.
	// +optional
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s') && duration(self) <= duration('1h')",message="must be from 1s to 1h"
	Period Duration `json:"period,omitempty"`

	// The largest part of its time that a server spends on epochs. By default 25.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100
	BusyPercent int32 `json:"busyPercent,omitempty"`

	// How server A learns the ports' load.
	// +optional
	Load *Load `json:"load,omitempty"`
}

// Load is the feed of the ports' utilisation.
// +kubebuilder:validation:XValidation:rule="!has(self.prometheus) || duration(has(self.prometheus.interval) ? self.prometheus.interval : '15s') < duration(has(self.maxAge) ? self.maxAge : '5m')",message="prometheus.interval must be below maxAge, or load would lapse between queries"
type Load struct {
	// How long a port's last reading counts. By default 5m.
	// +optional
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s')",message="must be at least 1s"
	MaxAge Duration `json:"maxAge,omitempty"`

	// The utilisations at which a port enters the next load class. By default [60, 75, 90].
	// +optional
	// +kubebuilder:validation:MinItems=3
	// +kubebuilder:validation:MaxItems=3
	// +kubebuilder:validation:XValidation:rule="15 < self[0] && self[0] < self[1] && self[1] < self[2] && self[2] <= 100",message="must be three rising percentages, above 15"
	ThresholdPercents []int32 `json:"thresholdPercents,omitempty"`

	// The keys that may report load over gRPC, at the server's endpoint.
	// +optional
	// +kubebuilder:validation:MaxItems=16
	// +listType=set
	FeedKeys []PublicKey `json:"feedKeys,omitempty"`

	// A Prometheus to ask.
	// +optional
	Prometheus *Prometheus `json:"prometheus,omitempty"`
}

// Prometheus is a query that gives each port's utilisation.
type Prometheus struct {
	// The server's address, such as http://prometheus.monitoring.svc:9090.
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:XValidation:rule="self.matches('^https?://[^/@?#[:space:]]+(/[^?#[:space:]]*)?$') && isURL(self)",message="must be an http or https URL, with no password or query"
	URL string `json:"url"`

	// PromQL whose result is from 0 to 1 for each port.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=8192
	Query string `json:"query"`

	// The result's label that holds the port's address on the peering LAN. By default `address`.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	Label string `json:"label,omitempty"`

	// How often to ask. By default 15s.
	// +optional
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s')",message="must be at least 1s"
	Interval Duration `json:"interval,omitempty"`

	// A Secret whose `token` is sent as a bearer token.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="self.matches('^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$')",message="must be the name of a Secret"
	TokenSecret string `json:"tokenSecret,omitempty"`

	// The CA certificate that Prometheus's certificate chains to. By default, the system's roots.
	// +optional
	CA Certificate `json:"ca,omitempty"`
}
