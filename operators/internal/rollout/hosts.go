package rollout

import (
	"fmt"
	"slices"

	"ixward/operators/api/v1alpha1"
)

// NextHost picks a SplitBox host to replace, among those for which due holds. If all must wait, it says for what. One
// that serves goes only while all the others serve, so a bad image goes no further than the first pod.
func NextHost(hosts []v1alpha1.HostStatus, due func(v1alpha1.HostStatus) bool) (next *v1alpha1.HostStatus, obstacle string) {
	idle := slices.IndexFunc(hosts, func(host v1alpha1.HostStatus) bool { return host.State != v1alpha1.InstanceServing })
	for index, host := range slices.Backward(hosts) {
		switch {
		case !due(host):
		case host.State != v1alpha1.InstanceServing || idle < 0:
			return &hosts[index], ""
		case obstacle == "":
			obstacle = fmt.Sprintf("slot %d waits until slot %d serves, which is %s", host.Number, hosts[idle].Number, hosts[idle].State)
		}
	}
	return nil, obstacle
}
