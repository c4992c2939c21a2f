package scheduling

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"ixward/operators/api/v1alpha1"
)

func TestNoRulesChangeNothing(t *testing.T) {
	pod := corev1.PodSpec{Containers: []corev1.Container{{}}}
	Apply(v1alpha1.Scheduling{}, &pod)
	assert.Equal(t, corev1.PodSpec{Containers: []corev1.Container{{}}}, pod)
}

func TestEveryRuleReachesThePod(t *testing.T) {
	var rules v1alpha1.Scheduling
	require.NoError(t, yaml.UnmarshalStrict([]byte(`
nodeSelector: {rack: r1}
tolerations: [{key: dedicated}]
nodeAffinity:
  requiredDuringSchedulingIgnoredDuringExecution:
    nodeSelectorTerms: [{matchExpressions: [{key: sgx, operator: Exists}]}]
extendedResources: {example.com/nic: 2}
antiAffinity:
  - {component: route-server, topologyKey: rack, required: true}
  - {component: envoy, topologyKey: host}
`), &rules))
	var pod corev1.PodSpec
	require.NoError(t, yaml.UnmarshalStrict([]byte(`containers: [{name: main, resources: {requests: {cpu: 1}}}]`), &pod))
	given := pod.Containers[0].Resources.Requests

	Apply(rules, &pod)

	got, err := yaml.Marshal(pod)
	require.NoError(t, err)
	assert.YAMLEq(t, `
nodeSelector: {rack: r1}
tolerations: [{key: dedicated}]
containers:
  - name: main
    resources:
      requests: {cpu: "1", example.com/nic: "2"}
      limits: {example.com/nic: "2"}
affinity:
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms: [{matchExpressions: [{key: sgx, operator: Exists}]}]
  podAntiAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      - topologyKey: rack
        namespaceSelector: {}
        labelSelector: {matchLabels: {app.kubernetes.io/name: ixward, app.kubernetes.io/component: route-server}}
    preferredDuringSchedulingIgnoredDuringExecution:
      - weight: 100
        podAffinityTerm:
          topologyKey: host
          namespaceSelector: {}
          labelSelector: {matchLabels: {app.kubernetes.io/name: ixward, app.kubernetes.io/component: envoy}}
`, string(got))
	assert.Len(t, given, 1, "the resource's own spec is not written to")
}
