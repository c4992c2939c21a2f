package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// The conditions of a RouteServer. None is called Ready, because `helm install --wait` would then wait for the other
// operator, who may be waiting for this one.
const (
	// Reconciled means that the servers' Kubernetes objects match the spec.
	Reconciled = "Reconciled"
	// Registered means that the directory lists the key and endpoint of each server, and no other of this operator's.
	Registered = "Registered"
	// Available means that each pair has a pod with the current spec that is listening.
	Available = "Available"
	// Serving means that each server is paired and has the members' routes.
	Serving = "Serving"
	// RPKIConfigured means that the servers have caches by which to refuse RPKI-invalid routes.
	RPKIConfigured = "RPKI"
)

// ServerState is how far a pair's server has come.
// +kubebuilder:validation:Enum=Down;Unpaired;Serving
type ServerState string

// The states, from worst to best.
const (
	// ServerDown has no pod that listens.
	ServerDown ServerState = "Down"
	// ServerUnpaired listens, and waits for the other server or for the members' routes.
	ServerUnpaired ServerState = "Unpaired"
	// ServerServing is paired, and has the members' routes.
	ServerServing ServerState = "Serving"
)

// PairStatus is this operator's server of one pair.
type PairStatus struct {
	// The pair's number, from 0.
	Pair int32 `json:"pair"`

	// What members dial.
	// +optional
	Endpoint string `json:"endpoint,omitempty"`

	// The public half of the server's key.
	// +optional
	PublicKey string `json:"publicKey,omitempty"`

	// Down, Unpaired or Serving.
	State ServerState `json:"state"`

	// The pod has the current spec.
	// +optional
	UpToDate bool `json:"upToDate"`

	// The directory had the pair when the registry last answered.
	// +optional
	InDirectory bool `json:"inDirectory"`

	// The server is surplus, and the registry has been told to drop it.
	// +optional
	Unlisted bool `json:"unlisted,omitempty"`

	// The pair has left the directory, and until this time agents may be moving its prefixes to the others.
	// +optional
	HandOverUntil *metav1.Time `json:"handOverUntil,omitempty"`
}

// Conditions are those of the status.
func (s *RouteServer) Conditions() *[]metav1.Condition { return &s.Status.Conditions }

// RouteServerStatus is what the operator last saw.
type RouteServerStatus struct {
	// The generation that the conditions describe.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// The servers, with any surplus ones that have yet to go.
	// +optional
	// +listType=map
	// +listMapKey=pair
	Pairs []PairStatus `json:"pairs,omitempty"`

	// Reconciled, Registered, Available, Serving and RPKI.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}
