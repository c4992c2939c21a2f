package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// RouteServerName is the name of a namespace's one RouteServer, and of the objects that run it.
const RouteServerName = "ixward-route-server"

// MaxPairs is the most that a directory lists.
const MaxPairs = 16

// Side is A for the exchange's route server, and B for the partner's.
// +kubebuilder:validation:Enum=A;B
type Side string

// The two sides.
const (
	SideA Side = "A"
	SideB Side = "B"
)

// Endpoint is a DNS name and a port. Envoy tells services apart by that name, so an address will not do.
// +kubebuilder:validation:MaxLength=259
// +kubebuilder:validation:XValidation:rule="self.matches('^([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?[.])*[a-z]([-a-z0-9]{0,61}[a-z0-9])?:[1-9][0-9]{0,4}$') && int(self.split(':')[1]) <= 65535",message="must be a DNS name in lower case and a port, such as rs.example.net:443; Envoy routes by name, so an address will not do"
type Endpoint string

// Duration is a time in hours, minutes and seconds.
// +kubebuilder:validation:MaxLength=32
// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,6}[hms])+$')",message="must be a duration such as 15m or 1h30m"
type Duration string

// PublicKey is an Ed25519 key in base64.
// +kubebuilder:validation:MaxLength=256
// +kubebuilder:validation:XValidation:rule="self.matches('^[A-Za-z0-9+/]{43}=$')",message="must be a public key, as `ixward key show` prints it"
type PublicKey string

// Certificate is one or more certificates in PEM.
// +kubebuilder:validation:MaxLength=65536
// +kubebuilder:validation:XValidation:rule="self.contains('-----BEGIN CERTIFICATE-----') && !self.contains('PRIVATE KEY')",message="must be a certificate in PEM, without its private key"
type Certificate string

// Operator is what is public about the exchange or the partner.
type Operator struct {
	// The public key with which it signs the directory.
	RootKey PublicKey `json:"rootKey"`

	// Where its registry listens.
	Registry Endpoint `json:"registry"`

	// The CA certificate, in PEM, that the registry's certificate chains to. By default, the system's roots.
	// +optional
	CA Certificate `json:"ca,omitempty"`
}

// Storage is a volume to claim.
type Storage struct {
	// The size to claim.
	Size resource.Quantity `json:"size"`

	// By default, the cluster's default class.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	StorageClassName *string `json:"storageClassName,omitempty"`
}

// RouteServerSpec describes one operator's route servers.
// +kubebuilder:validation:XValidation:rule="self.exchange.rootKey != self.partner.rootKey",message="the exchange and the partner need different root keys, or one operator would control both route servers"
// +kubebuilder:validation:XValidation:rule="self.exchange.registry != self.partner.registry",message="the exchange and the partner each need their own registry"
// +kubebuilder:validation:XValidation:rule="self.endpoint.split(':')[0] != self.exchange.registry.split(':')[0] && self.endpoint.split(':')[0] != self.partner.registry.split(':')[0]",message="the endpoint needs a name that no registry has, because Envoy tells them apart by name"
// +kubebuilder:validation:XValidation:rule="!(self.exchange.registry.startsWith('pair-') && self.exchange.registry.contains('.' + self.endpoint.split(':')[0] + ':')) && !(self.partner.registry.startsWith('pair-') && self.partner.registry.contains('.' + self.endpoint.split(':')[0] + ':'))",message="a registry may not be called pair-N under the endpoint's name: those names lead to the route servers"
// +kubebuilder:validation:XValidation:rule="self.side == 'A' || !has(self.selection) || !has(self.selection.load)",message="selection.load is for side A: only the exchange knows its ports' load"
// +kubebuilder:validation:XValidation:rule="has(self.storage) == has(oldSelf.storage) && (!has(self.storage) || self.storage == oldSelf.storage)",message="storage cannot change: delete the RouteServer and make it again, which keeps its key"
type RouteServerSpec struct {
	// Which server of each pair this operator runs.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="side cannot change: one domain may never hold both servers' shares"
	Side Side `json:"side"`

	// How many pairs to run a server of. Two are redundant. More also shard the prefixes, each of which is on two
	// pairs. A pair exists once the other operator runs its server too.
	// +optional
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=16
	Pairs int32 `json:"pairs,omitempty"`

	// What members and the other route server dial for pair 0. Pair N has "pair-N." before this name.
	// +kubebuilder:validation:XValidation:rule="self.indexOf(':') <= 245",message="the name may have 245 characters, so that pair-15. fits before it"
	Endpoint Endpoint `json:"endpoint"`

	// The operator of server A.
	Exchange Operator `json:"exchange"`

	// The operator of server B.
	Partner Operator `json:"partner"`

	// The ixward-route-server image.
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

	// How long routes outlive the loss of their announcer's agent.
	// +optional
	// +kubebuilder:default="15m"
	StaleTime Duration `json:"staleTime,omitempty"`

	// How long an agent may take to come back after its own restart, after it was cut off, or after the servers pair.
	// +optional
	// +kubebuilder:default="60s"
	RestartGrace Duration `json:"restartGrace,omitempty"`

	// How many bytes may wait for a slow member before it is cut off and has to catch up.
	// +optional
	// +kubebuilder:default="128Mi"
	// +kubebuilder:validation:XValidation:rule="!quantity(string(self)).isLessThan(quantity('16Mi')) && !quantity(string(self)).isGreaterThan(quantity('64Gi'))",message="must be from 16Mi to 64Gi"
	MaxBacklog *resource.Quantity `json:"maxBacklog,omitempty"`

	// The import filters. All are on by default.
	// +optional
	Filters Filters `json:"filters,omitzero"`

	// Where the servers get ROAs and ASPA records. Without it, they refuse no route as RPKI-invalid.
	// +optional
	RPKI *RPKI `json:"rpki,omitempty"`

	// SELECT-BEST. At side A its presence turns it on. At side B it only sets limits.
	// +optional
	Selection *Selection `json:"selection,omitempty"`

	// As in a container.
	// +optional
	Resources corev1.ResourceRequirements `json:"resources,omitzero"`

	// Where the pods may run. They spread over nodes where they can.
	// +optional
	Scheduling Scheduling `json:"scheduling,omitzero"`

	// A volume at each server, for the newest accepted directory. Without one, the copy lasts as long as the pod.
	// +optional
	Storage *Storage `json:"storage,omitempty"`
}

// RouteServer is one operator's half of the pairs of servers that dispatch routes without learning who gets them.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=ixward
// +kubebuilder:metadata:annotations="helm.sh/resource-policy=keep"
// +kubebuilder:validation:XValidation:rule="self.metadata.name == 'ixward-route-server'",message="the name must be ixward-route-server: a domain runs one side, and the other belongs to the other operator"
// +kubebuilder:printcolumn:name="Side",type=string,JSONPath=`.spec.side`
// +kubebuilder:printcolumn:name="Pairs",type=integer,JSONPath=`.spec.pairs`
// +kubebuilder:printcolumn:name="Endpoint",type=string,JSONPath=`.spec.endpoint`
// +kubebuilder:printcolumn:name="Reconciled",type=string,JSONPath=`.status.conditions[?(@.type=="Reconciled")].status`
// +kubebuilder:printcolumn:name="Registered",type=string,JSONPath=`.status.conditions[?(@.type=="Registered")].status`
// +kubebuilder:printcolumn:name="Available",type=string,JSONPath=`.status.conditions[?(@.type=="Available")].status`
// +kubebuilder:printcolumn:name="Serving",type=string,JSONPath=`.status.conditions[?(@.type=="Serving")].status`
// +kubebuilder:printcolumn:name="RPKI",type=string,JSONPath=`.status.conditions[?(@.type=="RPKI")].status`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type RouteServer struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec RouteServerSpec `json:"spec"`
	// +optional
	Status RouteServerStatus `json:"status,omitzero"`
}

// RouteServerList is a list of RouteServers.
// +kubebuilder:object:root=true
type RouteServerList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []RouteServer `json:"items"`
}
