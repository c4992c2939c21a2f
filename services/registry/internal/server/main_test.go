package server_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"ixward/services/registry/internal/pgtest"
)

// patience is generous, for a loaded machine. No test waits it out unless it fails.
const patience = 60 * time.Second

var postgres *pgtest.Server

func TestMain(m *testing.M) {
	var err error
	if postgres, err = pgtest.New(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer postgres.Close()
	m.Run()
}

// spare has the databases of tests that have ended. Making and removing one takes longer than most tests.
var spare []string

// database gives the URL of an empty one. It is not for parallel tests.
func database(t testing.TB) (url string) {
	if len(spare) == 0 {
		url = must(postgres.Database())
	} else {
		url, spare = spare[0], spare[1:]
		// A backend can outlive its client, and still commit.
		const others = "FROM pg_stat_activity WHERE usename = current_user AND pid <> pg_backend_pid()"
		check(pgtest.Exec(url, fmt.Sprintf("SELECT pg_terminate_backend(pid, %d) %s", patience.Milliseconds(), others), "DROP OWNED BY current_user"))
	}
	t.Cleanup(func() { spare = append(spare, url) })
	return url
}

// must is for steps that only prepare a test. Its panic names the line.
func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func errOf[T any](_ T, err error) error { return err }

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never happened: %s", what)
		}
	}
}

func refused(t testing.TB, err error, code codes.Code, words string) {
	t.Helper()
	if status.Code(err) != code || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want %v with %q", err, code, words)
	}
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}
