package specs

import (
	"fmt"
	"strconv"

	"ixward/operators/api/v1alpha1"
)

const pairLabel = "ixward.io/pair"

// Pair is a pair's number. It gives the names of what belongs to this operator's server of that pair.
type Pair int32

// Name is the StatefulSet's.
func (p Pair) Name() string {
	if p == 0 {
		return v1alpha1.RouteServerName
	}
	return v1alpha1.RouteServerName + "-" + p.label()
}

// PodName is the one pod's.
func (p Pair) PodName() string { return p.Name() + "-0" }

// KeySecretName is the Secret that holds the server's key.
func (p Pair) KeySecretName() string { return p.Name() + "-key" }

// Endpoint is what members dial, given pair 0's. One wildcard record covers all the others.
func (p Pair) Endpoint(first v1alpha1.Endpoint) string {
	if p == 0 {
		return string(first)
	}
	return p.label() + "." + string(first)
}

// label is the pair as a DNS label, and as the name of its port.
func (p Pair) label() string { return fmt.Sprint("pair-", int(p)) }

// Labels are on all that belongs to the server.
func (p Pair) Labels() map[string]string {
	all := labels()
	all[pairLabel] = strconv.Itoa(int(p))
	return all
}
