// Package v1alpha1 holds the resources of the API group ixward.io.
//
// +kubebuilder:object:generate=true
// +groupName=ixward.io
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

//go:generate go tool controller-gen object crd paths=. output:crd:dir=../../../charts/ixward-crds/templates

// GroupVersion names this API.
var GroupVersion = schema.GroupVersion{Group: "ixward.io", Version: "v1alpha1"}

// AddToScheme registers this API's resources.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &RouteServer{}, &RouteServerList{}, &FilterFleet{}, &FilterFleetList{})
	scheme.AddKnownTypes(GroupVersion, &SplitBox{}, &SplitBoxList{}, &Surelink{}, &SurelinkList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
