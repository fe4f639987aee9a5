package operator

import (
	"errors"
	"slices"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func (p *pass) set(kind hyperv1.ConditionType, status metav1.ConditionStatus, reason, message string) {
	meta.SetStatusCondition(&p.hc.Status.Conditions, metav1.Condition{
		Type: string(kind), Status: status, Reason: reason, Message: message, ObservedGeneration: p.hc.Generation,
	})
}

// setOutcome sets a condition that is True unless there is a problem, and says whether it is.
func (p *pass) setOutcome(kind hyperv1.ConditionType, err error, reason, okMessage string) bool {
	if err != nil {
		p.set(kind, metav1.ConditionFalse, reason, err.Error())
		return false
	}
	p.set(kind, metav1.ConditionTrue, hyperv1.AsExpectedReason, okMessage)
	return true
}

// setDefault sets a condition that has not been reported yet.
func (p *pass) setDefault(kind hyperv1.ConditionType, status metav1.ConditionStatus, reason, message string) {
	if p.condition(kind) == nil {
		p.set(kind, status, reason, message)
	}
}

func (p *pass) condition(kind hyperv1.ConditionType) *metav1.Condition {
	return meta.FindStatusCondition(p.hc.Status.Conditions, string(kind))
}

// errorFrom turns a message into an error, and an empty one into nil.
func errorFrom(message string) error {
	if message == "" {
		return nil
	}
	return errors.New(message)
}

func errorUnless(holds bool, message string) error {
	if holds {
		return nil
	}
	return errors.New(message)
}

func conditionStatus(holds bool) metav1.ConditionStatus {
	if holds {
		return metav1.ConditionTrue
	}
	return metav1.ConditionFalse
}

func setPool(pool *hyperv1.NodePool, kind string, holds bool, reason, message string) {
	setPoolStatus(pool, kind, corev1.ConditionStatus(conditionStatus(holds)), reason, message)
}

func setPoolStatus(pool *hyperv1.NodePool, kind string, status corev1.ConditionStatus, reason, message string) {
	next := hyperv1.NodePoolCondition{
		Type: kind, Status: status, Reason: reason, Message: message,
		ObservedGeneration: pool.Generation, LastTransitionTime: metav1.Now(),
	}
	for i, present := range pool.Status.Conditions {
		if present.Type == kind {
			if present.Status == next.Status {
				next.LastTransitionTime = present.LastTransitionTime
			}
			pool.Status.Conditions[i] = next
			return
		}
	}
	pool.Status.Conditions = append(pool.Status.Conditions, next)
}

// setPoolOutcome sets a condition that is True unless there is a problem, and says whether it is.
func setPoolOutcome(pool *hyperv1.NodePool, kind string, err error, reason, okMessage string) bool {
	if err != nil {
		setPool(pool, kind, false, reason, err.Error())
		return false
	}
	setPool(pool, kind, true, hyperv1.AsExpectedReason, okMessage)
	return true
}

func dropPoolCondition(pool *hyperv1.NodePool, kind string) {
	pool.Status.Conditions = slices.DeleteFunc(pool.Status.Conditions, func(c hyperv1.NodePoolCondition) bool {
		return c.Type == kind
	})
}
