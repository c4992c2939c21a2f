package charts

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"ixward/charts/charttest"
	"ixward/e2e/ports"
)

// The pod's own commands and files, run by the real PostgreSQL with only their paths and address changed.
func TestPostgreSQLKeepsItsDataAndFollowsItsSecret(t *testing.T) {
	programs, _ := filepath.Glob("/usr/lib/postgresql/*/bin")
	require.NotEmpty(t, programs, "install Debian's postgresql")
	folder, err := os.MkdirTemp("", "postgresql")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, os.RemoveAll(folder)) })
	require.NoError(t, os.Chmod(folder, 0o777))
	local := strings.NewReplacer("/etc/ixward", folder, "/run/postgresql", folder, "/var/lib/postgresql", folder, "'*'", "'127.0.0.1'")

	objects := charttest.Example("exchange").Render(t, "ix")
	for name, text := range charttest.Get[corev1.ConfigMap](t, objects, "ConfigMap", "ixward-postgresql").Data {
		require.NoError(t, os.WriteFile(filepath.Join(folder, name), []byte(local.Replace(text)), 0o644))
	}
	pod := charttest.Get[appsv1.StatefulSet](t, objects, "StatefulSet", "ixward-postgresql").Spec.Template.Spec
	prepare, server := pod.InitContainers[0], pod.Containers[0]
	address := ports.Reserve(t).String()

	command := func(container corev1.Container, words []string, variables ...string) *exec.Cmd {
		arguments := []string{"-i", "PATH=" + programs[0] + ":/usr/bin:/bin", "PGPORT=" + strings.Split(address, ":")[1]}
		for _, variable := range container.Env {
			arguments = append(arguments, variable.Name+"="+local.Replace(variable.Value))
		}
		arguments = append(arguments, variables...)
		for _, word := range words {
			arguments = append(arguments, local.Replace(word))
		}
		process := exec.Command("env", arguments...)
		process.Dir, process.SysProcAttr = folder, &syscall.SysProcAttr{Pdeathsig: syscall.SIGQUIT}
		// PostgreSQL refuses to run as root.
		if os.Geteuid() == 0 {
			process.SysProcAttr.Credential = &syscall.Credential{Uid: 65534, Gid: 65534}
		}
		return process
	}
	connect := func(user, password string) (*pgx.Conn, error) {
		config, err := pgx.ParseConfig("postgres://" + user + "@" + address + "/ixward?sslmode=disable")
		require.NoError(t, err)
		config.Password = password
		return pgx.ConnectConfig(t.Context(), config)
	}
	// runPod starts the pod, runs one statement, and stops the pod with that client still connected.
	runPod := func(password, statement string) string {
		output, err := command(prepare, prepare.Command, "IXWARD_PASSWORD="+password).CombinedOutput()
		require.NoError(t, err, string(output))
		process := command(server, server.Command)
		require.NoError(t, process.Start())
		defer func() {
			assert.NoError(t, command(server, server.Lifecycle.PreStop.Exec.Command).Run())
			assert.NoError(t, process.Wait())
		}()
		charttest.Eventually(t, func(t *assert.CollectT) {
			assert.NoError(t, command(server, server.ReadinessProbe.Exec.Command).Run())
		})

		_, err = connect("ixward", "wrong")
		assert.ErrorContains(t, err, "password authentication failed")
		_, err = connect("postgres", password)
		assert.ErrorContains(t, err, "no pg_hba.conf entry")
		connection, err := connect("ixward", password)
		require.NoError(t, err)
		result, err := connection.Exec(t.Context(), statement)
		require.NoError(t, err)
		return result.String()
	}

	runPod("first", "CREATE TABLE kept AS SELECT generate_series(1, 3)")
	assert.Equal(t, "SELECT 3", runPod(`it's "$new" \ :password`, "SELECT FROM kept"))
}
