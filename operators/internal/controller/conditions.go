package controller

import (
	"errors"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ixward/operators/api/v1alpha1"
)

// refusal is an error with a reason of its own in the condition Reconciled.
type refusal struct {
	reason string
	error
}

// halt says why the operator went no further. Whatever runs is left as it is.
func halt(owner resource, failure error, later []string) {
	refused := refusal{reason: "ApplyFailed"}
	errors.As(failure, &refused)
	set(owner, v1alpha1.Reconciled, false, refused.reason, failure.Error())
	for _, kind := range later {
		setStatus(owner, kind, metav1.ConditionUnknown, "NotReconciled", "see the condition Reconciled")
	}
}

func set(owner resource, kind string, holds bool, reason, message string) {
	status := metav1.ConditionFalse
	if holds {
		status = metav1.ConditionTrue
	}
	setStatus(owner, kind, status, reason, message)
}

func setStatus(owner resource, kind string, status metav1.ConditionStatus, reason, message string) {
	meta.SetStatusCondition(owner.Conditions(), metav1.Condition{
		Type: kind, Status: status, Reason: reason, Message: message, ObservedGeneration: owner.GetGeneration(),
	})
}
