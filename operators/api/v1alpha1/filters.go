package v1alpha1

// Filter names one of the checks that a server makes. The checks of a route's path and next hop are the agents'.
// +kubebuilder:validation:Enum=prefix-length;bogon-prefix;peering-lan;irr;rpki;prefix-limit;blackhole
type Filter string

// Filters adjusts the servers' import filters. What is left out keeps the server's default.
type Filters struct {
	// Filters to switch off. A route goes out only if both operators' servers accept it.
	// +optional
	// +listType=set
	Disabled []Filter `json:"disabled,omitempty"`

	// The shortest and the longest IPv4 prefix. By default [8, 24].
	// +optional
	// +kubebuilder:validation:MinItems=2
	// +kubebuilder:validation:MaxItems=2
	// +kubebuilder:validation:XValidation:rule="0 <= self[0] && self[0] <= self[1] && self[1] <= 32",message="must be the shortest length and then the longest, at most 32"
	IPv4Lengths []int32 `json:"ipv4Lengths,omitempty"`

	// The shortest and the longest IPv6 prefix. By default [12, 48].
	// +optional
	// +kubebuilder:validation:MinItems=2
	// +kubebuilder:validation:MaxItems=2
	// +kubebuilder:validation:XValidation:rule="0 <= self[0] && self[0] <= self[1] && self[1] <= 128",message="must be the shortest length and then the longest, at most 128"
	IPv6Lengths []int32 `json:"ipv6Lengths,omitempty"`

	// The most IPv4 prefixes from a port whose AS has no limit in the directory.
	// +optional
	// +kubebuilder:validation:Minimum=1
	IPv4PrefixLimit int32 `json:"ipv4PrefixLimit,omitempty"`

	// The same for IPv6.
	// +optional
	// +kubebuilder:validation:Minimum=1
	IPv6PrefixLimit int32 `json:"ipv6PrefixLimit,omitempty"`
}

// Cache is the name or address of an RTR cache, and its port.
// +kubebuilder:validation:MaxLength=259
// +kubebuilder:validation:XValidation:rule="self.matches('^.+:[1-9][0-9]{0,4}$') && int(self.substring(self.lastIndexOf(':') + 1)) <= 65535 && (self.matches('^([a-zA-Z0-9]([-a-zA-Z0-9]{0,61}[a-zA-Z0-9])?[.])*[a-zA-Z]([-a-zA-Z0-9]{0,61}[a-zA-Z0-9])?[.]?:[0-9]+$') || self.matches('^((25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])[.]){3}(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9]):[0-9]+$') || self.matches('^[[][0-9a-fA-F:.]+[]]:[0-9]+$'))",message="must be a host and a port, such as rtr.example.net:3323 or [2001:db8::1]:323"
type Cache string

// RPKI is where the servers get validated data, over RTR.
type RPKI struct {
	// The caches. RTR has no authentication, so reach them over a network that you trust.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=4
	// +listType=set
	Caches []Cache `json:"caches"`

	// How long a cache's data counts after the cache is lost. By default, as long as the cache says.
	// +optional
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('2s') && duration(self) <= duration('8760h')",message="must be from 2s to 8760h"
	ExpireAfter Duration `json:"expireAfter,omitempty"`

	// How long a cache's data counts without any change. By default 24h.
	// +optional
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('2s') && duration(self) <= duration('8760h')",message="must be from 2s to 8760h"
	FrozenAfter Duration `json:"frozenAfter,omitempty"`
}
