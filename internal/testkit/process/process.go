// Package process builds the hark binary and runs it as a server, for tests and benchmarks.
package process

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/hark/hark/internal/child"
)

const module = "github.com/hark/hark"

// Build compiles hark into a folder, and returns its path.
func Build(folder string) (string, error) {
	// Another module's go.sum may lack what the command needs.
	root, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", module).Output()
	if err != nil {
		return "", fmt.Errorf("finding hark's source: %w", err)
	}
	binary := filepath.Join(folder, "hark")
	if out, err := exec.Command("go", "build", "-C", strings.TrimSpace(string(root)), "-o", binary, "./cmd/hark").CombinedOutput(); err != nil {
		return "", fmt.Errorf("building hark: %w\n%s", err, out)
	}
	return binary, nil
}

// A Server is one run of hark serve, on a free port of loopback. It is safe for concurrent use.
type Server struct {
	process      *os.Process
	ready, ended chan struct{}
	// The addresses are set once ready is closed, and exit once ended is.
	url, natsAddress string
	exit             error

	mutex      sync.Mutex
	complaints []string
}

// Start starts a server on a data folder, and does not wait for it.
func Start(binary, data string, flags ...string) (*Server, error) {
	command := exec.Command(binary, append([]string{"serve", "--listen", "127.0.0.1:0", "--data", data, "--log-format", "json"}, flags...)...)
	// The user's own settings could name another server's log.
	command.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "HARK_") })
	child.Bind(command)
	log, err := command.StderrPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		return nil, err
	}
	s := &Server{process: command.Process, ready: make(chan struct{}), ended: make(chan struct{})}
	go func() {
		s.readLog(log)
		s.exit = command.Wait()
		close(s.ended)
	}()
	return s, nil
}

func (s *Server) readLog(log io.Reader) {
	const maxComplaints = 200
	for lines := bufio.NewReader(log); ; {
		line, err := lines.ReadString('\n')
		if err != nil {
			return
		}
		var entry struct{ Level, Msg, URL, Address string }
		switch {
		case json.Unmarshal([]byte(line), &entry) != nil || entry.Level != "INFO":
			s.mutex.Lock()
			if len(s.complaints) < maxComplaints {
				s.complaints = append(s.complaints, line)
			}
			s.mutex.Unlock()
		case entry.Msg == "taking NATS clients":
			s.natsAddress = entry.Address
		case entry.Msg == "ready":
			s.url = entry.URL
			close(s.ready)
		}
	}
}

// Await returns the server's URL once it is ready, or why it ended first.
func (s *Server) Await(ctx context.Context) (string, error) {
	select {
	case <-s.ready:
		return s.url, nil
	case <-s.ended:
		return "", fmt.Errorf("the server ended: %w\n%s", s.exit, s.Complaints())
	case <-ctx.Done():
		return "", fmt.Errorf("the server is not ready: %w\n%s", context.Cause(ctx), s.Complaints())
	}
}

// NATSAddress returns where a server that is ready takes NATS clients, if it does.
func (s *Server) NATSAddress() string { return s.natsAddress }

// Complaints returns the first lines of the log that are more than information.
func (s *Server) Complaints() string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return strings.Join(s.complaints, "")
}

// PID returns the process's id.
func (s *Server) PID() int { return s.process.Pid }

// Kill is kill -9, and returns once the process is gone. It is an error if that had ended by itself.
func (s *Server) Kill() error {
	_ = s.process.Kill() // The exit status tells if it came too late.
	<-s.ended
	if exit, ok := errors.AsType[*exec.ExitError](s.exit); ok && !exit.Exited() {
		return nil
	}
	return fmt.Errorf("the server had ended: %w\n%s", s.exit, s.Complaints())
}
