package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// RouteServerName is the name of a namespace's one RouteServer, and of the objects that run it.
const RouteServerName = "ixward-route-server"

// The conditions of a RouteServer. None is called Ready, because `helm install --wait` would then wait for the other
// operator, who may be waiting for this one.
const (
	// Reconciled means that the server's Kubernetes objects match its spec.
	Reconciled = "Reconciled"
	// Registered means that the directory lists the server's key and endpoint.
	Registered = "Registered"
	// Available means that a pod with the current spec is listening.
	Available = "Available"
)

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

// Operator is what is public about the exchange or the partner.
type Operator struct {
	// The public key with which it signs the directory.
	// +kubebuilder:validation:MaxLength=256
	// +kubebuilder:validation:XValidation:rule="self.matches('^[A-Za-z0-9+/]{43}=$')",message="must be a public key, as `ixward key show` prints it"
	RootKey string `json:"rootKey"`

	// Where its registry listens.
	Registry Endpoint `json:"registry"`

	// The CA certificate, in PEM, that the registry's certificate chains to. By default, the system's roots.
	// +optional
	// +kubebuilder:validation:MaxLength=65536
	// +kubebuilder:validation:XValidation:rule="self.contains('-----BEGIN CERTIFICATE-----') && !self.contains('PRIVATE KEY')",message="must be a certificate in PEM, without its private key"
	CA string `json:"ca,omitempty"`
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

// RouteServerSpec describes one operator's route server.
// +kubebuilder:validation:XValidation:rule="self.exchange.rootKey != self.partner.rootKey",message="the exchange and the partner need different root keys, or one operator would control both route servers"
// +kubebuilder:validation:XValidation:rule="self.exchange.registry != self.partner.registry",message="the exchange and the partner each need their own registry"
// +kubebuilder:validation:XValidation:rule="self.endpoint.split(':')[0] != self.exchange.registry.split(':')[0] && self.endpoint.split(':')[0] != self.partner.registry.split(':')[0]",message="the endpoint needs a name that no registry has, because Envoy tells them apart by name"
// +kubebuilder:validation:XValidation:rule="has(self.storage) == has(oldSelf.storage) && (!has(self.storage) || self.storage == oldSelf.storage)",message="storage cannot change: delete the RouteServer and make it again, which keeps its key"
type RouteServerSpec struct {
	// Which of the two servers this is.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="side cannot change: one domain may never hold both servers' shares"
	Side Side `json:"side"`

	// What members and the other route server dial.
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
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,6}[hms])+$')",message="must be a duration such as 15m or 1h30m"
	StaleTime string `json:"staleTime,omitempty"`

	// As in a container.
	// +optional
	Resources corev1.ResourceRequirements `json:"resources,omitzero"`

	// Where the pod may run.
	// +optional
	Scheduling Scheduling `json:"scheduling,omitzero"`

	// A volume for the newest accepted directory. Without one, the copy lasts as long as the pod.
	// +optional
	Storage *Storage `json:"storage,omitempty"`
}

// RouteServerStatus is what the operator last saw.
type RouteServerStatus struct {
	// The generation that the conditions describe.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// The public half of the server's key.
	// +optional
	PublicKey string `json:"publicKey,omitempty"`

	// Reconciled, Registered and Available.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// RouteServer is one of the two servers that dispatch routes without learning who gets them.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=ixward
// +kubebuilder:metadata:annotations="helm.sh/resource-policy=keep"
// +kubebuilder:validation:XValidation:rule="self.metadata.name == 'ixward-route-server'",message="the name must be ixward-route-server: a domain runs one route server, and the other belongs to the other operator"
// +kubebuilder:printcolumn:name="Side",type=string,JSONPath=`.spec.side`
// +kubebuilder:printcolumn:name="Endpoint",type=string,JSONPath=`.spec.endpoint`
// +kubebuilder:printcolumn:name="Reconciled",type=string,JSONPath=`.status.conditions[?(@.type=="Reconciled")].status`
// +kubebuilder:printcolumn:name="Registered",type=string,JSONPath=`.status.conditions[?(@.type=="Registered")].status`
// +kubebuilder:printcolumn:name="Available",type=string,JSONPath=`.status.conditions[?(@.type=="Available")].status`
// +kubebuilder:printcolumn:name="Key",type=string,JSONPath=`.status.publicKey`,priority=1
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
