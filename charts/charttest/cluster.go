package charttest

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"ixward/operators/api/v1alpha1"
)

// Cluster is a real API server and etcd on loopback, with no controllers and no nodes. Its client is an admin.
type Cluster struct {
	client.Client
	environment *envtest.Environment
	kubeconfig  string
}

// StartCluster starts a cluster for the length of the test, and installs the ixward-crds chart.
func StartCluster(t *testing.T) *Cluster {
	t.Helper()
	environment := &envtest.Environment{
		BinaryAssetsDirectory:    Tool(""),
		CRDDirectoryPaths:        []string{Path("charts/charttest/multus.yaml")},
		ErrorIfCRDPathMissing:    true,
		UseExistingCluster:       new(false),
		ControlPlaneStartTimeout: 3 * time.Minute,
		ControlPlaneStopTimeout:  time.Minute,
	}
	environment.ControlPlane.GetAPIServer().Configure().Set("advertise-address", "127.0.0.1").Set("endpoint-reconciler-type", "none")
	config, err := environment.Start()
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, environment.Stop()) })

	kinds := runtime.NewScheme()
	require.NoError(t, scheme.AddToScheme(kinds))
	require.NoError(t, v1alpha1.AddToScheme(kinds))
	admin, err := client.New(config, client.Options{Scheme: kinds, FieldValidation: metav1.FieldValidationStrict})
	require.NoError(t, err)

	cluster := &Cluster{Client: admin, environment: environment, kubeconfig: filepath.Join(t.TempDir(), "kubeconfig")}
	require.NoError(t, os.WriteFile(cluster.kubeconfig, environment.KubeConfig, 0o600))
	_, err = cluster.Helm("default", "install", "crds", Path("charts/ixward-crds"), "--wait")
	require.NoError(t, err)
	return cluster
}

// Helm runs Helm against the cluster.
func (c *Cluster) Helm(namespace string, arguments ...string) (string, error) {
	return Helm(append(arguments, "--kubeconfig", c.kubeconfig, "--namespace", namespace)...)
}

// Namespace makes a namespace that enforces the Pod Security level "restricted".
func (c *Cluster) Namespace(t *testing.T) string {
	t.Helper()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		GenerateName: "test-",
		Labels:       map[string]string{"pod-security.kubernetes.io/enforce": "restricted"},
	}}
	require.NoError(t, c.Create(t.Context(), namespace))
	return namespace.Name
}

// As gives the credentials of a service account.
func (c *Cluster) As(t *testing.T, namespace, account string) *rest.Config {
	t.Helper()
	user, err := c.environment.AddUser(envtest.User{Name: "system:serviceaccount:" + namespace + ":" + account}, nil)
	require.NoError(t, err)
	return user.Config()
}

// Admit returns the API server's verdict on a pod from this template.
func (c *Cluster) Admit(t *testing.T, namespace string, template corev1.PodTemplateSpec, claims []corev1.PersistentVolumeClaim) error {
	pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: *template.Spec.DeepCopy()}
	pod.Name, pod.Namespace = "trial", namespace
	for _, claim := range claims {
		source := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name}}
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: claim.Name, VolumeSource: source})
	}
	return c.Create(t.Context(), pod, client.DryRunAll)
}
