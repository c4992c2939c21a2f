// Package charttest gives tests the rendered charts, and real programs to run them on.
package charttest

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	k8sruntime "k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"
)

// Path is a file's place, given its path from the repository's root.
func Path(relative string) string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..", relative)
}

// Tool is a program that .ci/install has fetched.
func Tool(name string) string {
	return Path(".tools/bin/" + name)
}

// Helm runs Helm, and returns its standard output. An error holds its standard error.
func Helm(arguments ...string) (string, error) {
	var complaint bytes.Buffer
	command := exec.Command(Tool("helm"), arguments...)
	command.Stderr = &complaint
	output, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("helm %s: %w: %s%s", arguments[0], err, output, &complaint)
	}
	return string(output), nil
}

// Example is the name of a values file in charts/testdata.
type Example string

// Arguments name the example's chart and values to Helm.
func (e Example) Arguments() []string {
	chart := "charts/ixward"
	if strings.HasPrefix(string(e), "member") {
		chart = "charts/ixward-member"
	}
	return []string{Path(chart), "-f", Path("charts/testdata/operators.yaml"), "-f", Path("charts/testdata/" + string(e) + ".yaml")}
}

// Template renders the example without a cluster.
func (e Example) Template(namespace string, flags ...string) (string, error) {
	arguments := append([]string{"template", "test", "--namespace", namespace, "--kube-version", "1.34.0"}, e.Arguments()...)
	return Helm(append(arguments, flags...)...)
}

// Objects are those of a rendered chart.
type Objects []*unstructured.Unstructured

// Render renders the example, and parses the result.
func (e Example) Render(t *testing.T, namespace string, flags ...string) Objects {
	t.Helper()
	text, err := e.Template(namespace, flags...)
	require.NoError(t, err)
	var objects Objects
	for documents := yaml.NewYAMLReader(bufio.NewReader(strings.NewReader(text))); ; {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return objects
		}
		require.NoError(t, err)
		var fields map[string]any
		require.NoError(t, yaml.UnmarshalStrict(document, &fields))
		if fields != nil {
			objects = append(objects, &unstructured.Unstructured{Object: fields})
		}
	}
}

// Get finds one object, as a T.
func Get[T any](t *testing.T, objects Objects, kind, name string) *T {
	t.Helper()
	for _, object := range objects {
		if object.GetKind() == kind && object.GetName() == name {
			typed := new(T)
			require.NoError(t, k8sruntime.DefaultUnstructuredConverter.FromUnstructured(object.Object, typed))
			return typed
		}
	}
	require.FailNow(t, "not rendered", "%s %s", kind, name)
	return nil
}

// Eventually waits until every assertion in check holds, for long enough that a loaded machine passes.
func Eventually(t *testing.T, check func(t *assert.CollectT)) {
	t.Helper()
	require.EventuallyWithT(t, check, 90*time.Second, 100*time.Millisecond)
}
