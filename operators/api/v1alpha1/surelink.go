package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// The conditions of a Surelink, besides Reconciled. None is called Ready, because `helm install --wait` would then wait
// for the peer's consent.
const (
	// Established means that at least one path has keys, so the link carries traffic.
	Established = "Established"
	// Healthy means that the monitor finds every path healthy, and has no alarm in either direction.
	Healthy = "Healthy"
)

// Prefix is an IPv4 or IPv6 prefix.
// +kubebuilder:validation:MaxLength=49
// +kubebuilder:validation:XValidation:rule="isCIDR(self)",message="must be a prefix, such as 198.51.100.0/24"
type Prefix string

// Member is another member of the exchange.
type Member struct {
	// Its AS number.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=4294967294
	ASN int64 `json:"asn"`

	// A peering-LAN address of its port. It is needed only if several of its ports list surelink endpoints.
	// +optional
	Port Address `json:"port,omitempty"`
}

// SurelinkSpec is this member's consent to a link.
// +kubebuilder:validation:XValidation:rule="!has(self.relays) || self.relays.all(relay, relay.asn != self.peer.asn)",message="the peer cannot be a relay"
type SurelinkSpec struct {
	// The name of the ixward-member release whose tunnel carries the link.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=53
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="release cannot change: make another Surelink"
	Release string `json:"release"`

	// The other end, which must consent too.
	// +kubebuilder:validation:XValidation:rule="self.asn == oldSelf.asn",message="the peer cannot change, because its traffic would go in clear: make another Surelink"
	Peer Member `json:"peer"`

	// Members that have agreed to relay, each for one more path. The peer must name the same.
	// +optional
	// +listType=map
	// +listMapKey=asn
	// +kubebuilder:validation:MaxItems=8
	Relays []Member `json:"relays,omitempty"`

	// The part of the peer's prefixes to send through the link. By default, all that the directory gives it.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=256
	Prefixes []Prefix `json:"prefixes,omitempty"`

	// The part of this member's prefixes that the link serves, which should be the peer's `prefixes`. By default, all.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=256
	OwnPrefixes []Prefix `json:"ownPrefixes,omitempty"`
}

// PathHealth is the monitor's verdict on a path.
// +kubebuilder:validation:Enum=Down;Unknown;Healthy;Bad;Tolerated;Recovering
type PathHealth string

// The verdicts.
const (
	// PathDown has no keys.
	PathDown PathHealth = "Down"
	// PathUnknown has too little traffic to judge by, or no monitor.
	PathUnknown PathHealth = "Unknown"
	// PathHealthy treats its traffic well.
	PathHealthy PathHealth = "Healthy"
	// PathBad is in alarm, and avoided.
	PathBad PathHealth = "Bad"
	// PathTolerated is in alarm but in use, since no other path is clearly better.
	PathTolerated PathHealth = "Tolerated"
	// PathRecovering has behaved since its alarm, and traffic is returning.
	PathRecovering PathHealth = "Recovering"
)

// Estimate is a figure with its unit, and its confidence bounds.
type Estimate struct {
	// As in 0.12% or 1.5ms.
	Value string `json:"value"`

	// The least that it is likely to be.
	Lower string `json:"lower"`

	// The most that it is likely to be.
	Upper string `json:"upper"`
}

// PathFigures are renewed with any other change to the status, and otherwise every 30 seconds.
type PathFigures struct {
	// Why it is down, in alarm, unknown or still avoided, in words.
	// +optional
	Reason string `json:"reason,omitempty"`

	// The path's part of the link's flows.
	// +optional
	Share string `json:"share,omitempty"`

	// Of the packets to the peer.
	// +optional
	Loss *Estimate `json:"loss,omitempty"`

	// Of the packets from the peer.
	// +optional
	ReverseLoss *Estimate `json:"reverseLoss,omitempty"`

	// To the peer by this path, and back.
	// +optional
	RoundTrip *Estimate `json:"roundTrip,omitempty"`

	// How much longer the way to the peer takes than on the link's quickest path.
	// +optional
	ExtraDelay *Estimate `json:"extraDelay,omitempty"`
}

// PathStatus is one path of a link.
type PathStatus struct {
	// The same at both ends, as in fabric, fabric/v6 or via-AS64502.
	Name string `json:"name"`

	// The peer's endpoint, or the relay's.
	// +optional
	Remote string `json:"remote,omitempty"`

	// Down, Unknown, Healthy, Bad, Tolerated or Recovering, on the way to the peer.
	Health PathHealth `json:"health"`

	// Each as its cause and direction, as in "loss (forward)". The peer's monitor acts on those that are reverse.
	// +optional
	Alarms []string `json:"alarms,omitempty"`

	PathFigures `json:",inline"`
}

// SurelinkStatus is what the tunnel last said.
type SurelinkStatus struct {
	// The generation that the conditions describe.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// The peer's name in the directory.
	// +optional
	PeerName string `json:"peerName,omitempty"`

	// How many prefixes are sent through the link.
	// +optional
	Prefixes int64 `json:"prefixes,omitempty"`

	// How many prefixes the link once protected and the directory no longer gives the peer. They are dropped.
	// +optional
	Withheld int64 `json:"withheld,omitempty"`

	// What needs attention at the link or its tunnel.
	// +optional
	Warnings []string `json:"warnings,omitempty"`

	// Healthy paths of all, as in 2/3.
	// +optional
	HealthyPaths string `json:"healthyPaths,omitempty"`

	// Each path's health.
	// +optional
	// +listType=map
	// +listMapKey=name
	Paths []PathStatus `json:"paths,omitempty"`

	// When the paths were read. If it is over a minute ago, the tunnel's pod is not running.
	// +optional
	ReadAt *metav1.Time `json:"readAt,omitempty"`

	// Reconciled, Established and Healthy.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// Surelink is an encrypted link to another member, over every path that the two share.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=ixward
// +kubebuilder:metadata:annotations="helm.sh/resource-policy=keep"
// +kubebuilder:printcolumn:name="Peer",type=integer,JSONPath=`.spec.peer.asn`
// +kubebuilder:printcolumn:name="Established",type=string,JSONPath=`.status.conditions[?(@.type=="Established")].status`
// +kubebuilder:printcolumn:name="Healthy",type=string,JSONPath=`.status.healthyPaths`
// +kubebuilder:printcolumn:name="Prefixes",type=integer,JSONPath=`.status.prefixes`
// +kubebuilder:printcolumn:name="Read",type=date,JSONPath=`.status.readAt`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Healthy")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type Surelink struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec SurelinkSpec `json:"spec"`
	// +optional
	Status SurelinkStatus `json:"status,omitzero"`
}

// Conditions are those of the status.
func (l *Surelink) Conditions() *[]metav1.Condition { return &l.Status.Conditions }

// SurelinkList is a list of Surelinks.
// +kubebuilder:object:root=true
type SurelinkList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []Surelink `json:"items"`
}
