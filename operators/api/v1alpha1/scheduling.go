package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// Scheduling says where a service's pods may run.
type Scheduling struct {
	// Labels that the node must have.
	// +optional
	NodeSelector map[string]string `json:"nodeSelector,omitempty"`

	// Further rules for the node, as in a pod.
	// +optional
	NodeAffinity *corev1.NodeAffinity `json:"nodeAffinity,omitempty"`

	// Taints that the pods tolerate.
	// +optional
	Tolerations []corev1.Toleration `json:"tolerations,omitempty"`

	// Devices that each pod needs, such as `intel.com/sriov: 1`.
	// +optional
	// +kubebuilder:validation:MaxProperties=16
	// +kubebuilder:validation:XValidation:rule="self.all(name, name.contains('/'))",message="an extended resource has a domain, as in intel.com/sriov; cpu and memory belong in resources"
	ExtendedResources map[string]resource.Quantity `json:"extendedResources,omitempty"`

	// Services to stay away from.
	// +optional
	// +kubebuilder:validation:MaxItems=16
	AntiAffinity []Separation `json:"antiAffinity,omitempty"`
}

// Separation keeps a pod away from the pods of one ixward component, in every namespace.
type Separation struct {
	// The other pods' label app.kubernetes.io/component, such as route-server.
	// +kubebuilder:validation:Pattern=`^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$`
	Component string `json:"component"`

	// The node label whose value the pods should not share.
	// +optional
	// +kubebuilder:default="kubernetes.io/hostname"
	// +kubebuilder:validation:MinLength=1
	TopologyKey string `json:"topologyKey,omitempty"`

	// Leave the pod unscheduled rather than share.
	// +optional
	Required bool `json:"required,omitempty"`
}
