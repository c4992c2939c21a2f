//go:build e2e

package kind

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// Nothing comes near this unless the machine is badly overloaded.
var patience = flag.Duration("patience", 8*time.Minute, "how long any one wait may take")

// try runs a command and returns its standard output. An error includes both outputs.
func try(input string, command ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), *patience+time.Minute)
	defer cancel()
	var output, complaints bytes.Buffer
	process := exec.CommandContext(ctx, command[0], command[1:]...)
	process.Stdin, process.Stdout, process.Stderr = strings.NewReader(input), &output, &complaints
	if err := process.Run(); err != nil {
		return output.String(), fmt.Errorf("%s: %w\n%s%s", strings.Join(command, " "), err, &output, &complaints)
	}
	return output.String(), nil
}

// run runs a command once. It must succeed.
func run(t *testing.T, command ...string) string {
	t.Helper()
	output, err := try("", command...)
	must(t, err)
	return strings.TrimSpace(output)
}

// insist runs a command that is safe to repeat, until it succeeds.
func insist(t *testing.T, command ...string) (output string) {
	t.Helper()
	eventually(t, "a command to succeed", func() (err error) {
		output, err = try("", command...)
		return err
	})
	return strings.TrimSpace(output)
}

// insistOnAll is insist for commands that may run at the same time.
func insistOnAll(t *testing.T, commands ...[]string) {
	t.Helper()
	eventually(t, "commands to succeed", func() error { return all(commands...) })
}

// together runs commands at the same time. All must succeed.
func together(t *testing.T, commands ...[]string) {
	t.Helper()
	must(t, all(commands...))
}

func all(commands ...[]string) error {
	var running sync.WaitGroup
	failures := make([]error, len(commands))
	for index, command := range commands {
		running.Go(func() { _, failures[index] = try("", command...) })
	}
	running.Wait()
	return errors.Join(failures...)
}

// meanwhile starts some work, and returns a way to wait for it.
func meanwhile(work func() error) (wait func() error) {
	wait = sync.OnceValue(work)
	go func() { _ = wait() }()
	return wait
}

func helm(namespace string, arguments ...string) []string {
	return slices.Concat([]string{"helm"}, arguments, []string{"--namespace", namespace, "--wait", "--timeout", patience.String()})
}

func kubectl(namespace string, arguments ...string) []string {
	return append([]string{"kubectl", "--namespace", namespace}, arguments...)
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	return value
}

func apply(t *testing.T, manifest string) {
	t.Helper()
	eventually(t, "a manifest to be accepted", func() error {
		_, err := try(manifest, "kubectl", "apply", "--validate=false", "--filename=-")
		return err
	})
}

func eventually(t *testing.T, what string, check func() error) {
	t.Helper()
	start, reports := time.Now(), 0
	for err := check(); err != nil; err = check() {
		if waited := time.Since(start); waited > *patience {
			t.Fatalf("waited %s for %s: %v", patience, what, err)
		} else if int(waited.Minutes()) > reports {
			reports++
			t.Logf("still waiting for %s: %v", what, err)
		}
		time.Sleep(500 * time.Millisecond)
	}
}

// awaitStatus returns a field of a resource's status, once it has some text in it.
func awaitStatus(t *testing.T, namespace, resource, field, text string) (value string) {
	t.Helper()
	eventually(t, fmt.Sprintf("%s's %s to have %s", resource, field, text), func() error {
		output := insist(t, kubectl(namespace, "get", resource, `--output=jsonpath={.status}{"\n"}{.status.`+field+"}")...)
		if _, value, _ = strings.Cut(output, "\n"); !strings.Contains(value, text) {
			return fmt.Errorf("its status is %s", output)
		}
		return nil
	})
	return value
}

// condition is the field of a status that holds a part of a condition.
func condition(kind, part string) string {
	return fmt.Sprintf("conditions[?(@.type==%q)].%s", kind, part)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, file, content string) string {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(file), 0o755))
	must(t, os.WriteFile(file, []byte(content), 0o644))
	return file
}

func absolute(t *testing.T, file string) string {
	t.Helper()
	file, err := filepath.Abs(file)
	must(t, err)
	return file
}

// program finds a program on PATH.
func program(t *testing.T, name string) string {
	t.Helper()
	file, err := exec.LookPath(name)
	must(t, err)
	return file
}
