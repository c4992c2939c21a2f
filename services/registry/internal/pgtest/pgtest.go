// Package pgtest runs a real PostgreSQL for tests, in a temporary folder and on a Unix socket only.
package pgtest

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"
)

// nobody runs the server in place of root, whom PostgreSQL refuses.
const nobody = 65534

// Server is a cluster that can be stopped and started again.
type Server struct {
	programs, folder string
	process          *exec.Cmd
	databases        atomic.Int32
}

// New starts an empty cluster.
func New() (*Server, error) {
	// Debian keeps the server's programs off the PATH.
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if len(found) == 0 {
		path, err := exec.LookPath("initdb")
		if err != nil {
			return nil, errors.New("these tests need PostgreSQL 14 or later: install the package postgresql")
		}
		found = []string{path}
	}
	folder, err := os.MkdirTemp("", "ixward-postgres-")
	if err != nil {
		return nil, err
	}
	s := &Server{programs: filepath.Dir(found[len(found)-1]), folder: folder}
	if os.Geteuid() == 0 {
		err = os.Chown(folder, nobody, nobody)
	}
	if err == nil {
		err = run(s.command("initdb", "--pgdata=data", "--username=postgres", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync"))
	}
	if err == nil {
		err = s.Start()
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Server) command(program string, arguments ...string) *exec.Cmd {
	command := exec.Command(filepath.Join(s.programs, program), arguments...)
	command.Dir, command.SysProcAttr = s.folder, &syscall.SysProcAttr{Pdeathsig: syscall.SIGQUIT}
	if os.Geteuid() == 0 {
		command.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	return command
}

func run(command *exec.Cmd) error {
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", command.Path, err, output)
	}
	return nil
}

// Start returns once the server answers.
func (s *Server) Start() error {
	process := s.command("postgres", "-D", "data", "-k", s.folder, "--listen_addresses=", "--fsync=off", "--max_connections=200")
	if err := process.Start(); err != nil {
		return err
	}
	s.process = process
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		if err := Exec(s.url("postgres", "postgres"), "SELECT"); err == nil || time.Now().After(deadline) {
			return err
		}
	}
}

// Stop drops every connection and ends the server.
func (s *Server) Stop() error {
	process := s.process
	if s.process = nil; process == nil {
		return nil
	}
	return errors.Join(process.Process.Signal(syscall.SIGINT), process.Wait())
}

// Close stops the server and removes its files.
func (s *Server) Close() error {
	return errors.Join(s.Stop(), os.RemoveAll(s.folder))
}

func (s *Server) url(user, database string) string {
	return fmt.Sprintf("postgres://%s@/%s?host=%s", user, database, url.QueryEscape(s.folder))
}

// Database gives the URL of a new database, for an owner that is no superuser.
func (s *Server) Database() (string, error) {
	name := fmt.Sprintf("test%d", s.databases.Add(1))
	return s.url(name, name), Exec(s.url("postgres", "postgres"), "CREATE USER "+name, "CREATE DATABASE "+name+" OWNER "+name)
}

// Dump backs a database up, and gives the file.
func (s *Server) Dump(database string) (string, error) {
	file := filepath.Join(s.folder, fmt.Sprintf("dump%d", s.databases.Add(1)))
	return file, run(s.command("pg_dump", "--format=custom", "--file="+file, database))
}

// Restore replaces what a database holds with a backup.
func (s *Server) Restore(file, database string) error {
	return run(s.command("pg_restore", "--clean", "--if-exists", "--no-owner", "--single-transaction", "--dbname="+database, file))
}

// Exec runs statements on a connection of their own.
func Exec(database string, statements ...string) error {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, database)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	for _, statement := range statements {
		if _, err := conn.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}
