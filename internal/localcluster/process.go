package localcluster

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hark/hark/internal/child"
)

// stopTime is how long a process has for a clean stop.
const stopTime = 20 * time.Second

// A Process is started again whenever it ends.
type Process struct {
	Name, URL string
	// Log is the file with its output.
	Log string

	folder    string
	command   []string
	pid, ends atomic.Int64
	life      context.Context
	end       context.CancelFunc
	running   sync.WaitGroup
}

func newProcess(parent, name, url string) *Process {
	p := &Process{Name: name, URL: url, Log: filepath.Join(parent, name+".log"), folder: filepath.Join(parent, name)}
	p.life, p.end = context.WithCancel(context.Background())
	return p
}

// PID returns the id of its latest run.
func (p *Process) PID() int { return int(p.pid.Load()) }

func (p *Process) start() (*exec.Cmd, error) {
	log, err := os.OpenFile(p.Log, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	command := exec.CommandContext(p.life, p.command[0], p.command[1:]...)
	command.Stdout, command.Stderr, command.WaitDelay = log, log, stopTime
	// The user's own settings could name another cluster's credentials or listeners.
	command.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "HARK_") })
	command.Cancel = func() error {
		if command.Process.Signal(os.Interrupt) != nil {
			return command.Process.Kill()
		}
		return nil
	}
	child.Bind(command)
	if err = command.Start(); err == nil {
		p.pid.Store(int64(command.Process.Pid))
	}
	return command, errors.Join(err, log.Close())
}

func (p *Process) supervise(rest time.Duration, say func(string, ...any)) error {
	command, err := p.start()
	if err != nil {
		return err
	}
	p.running.Go(func() {
		for {
			if err == nil {
				err = command.Wait()
			}
			if p.life.Err() != nil {
				return
			}
			p.ends.Add(1)
			say("%s has ended (%v), and starts again in %s", p.Name, cmp.Or(err, errors.New("on request")), rest)
			select {
			case <-time.After(rest):
			case <-p.life.Done():
				return
			}
			if command, err = p.start(); err == nil {
				say("%s runs again, as process %d", p.Name, p.PID())
			}
		}
	})
	return nil
}

func (p *Process) stop() {
	p.end()
	p.running.Wait()
}

// lastWords returns the end of the log.
func (p *Process) lastWords() string {
	data, _ := os.ReadFile(p.Log) // Without it, the error names only the process.
	lines := strings.Split(strings.TrimSpace(string(data)), "\n")
	return strings.Join(lines[max(0, len(lines)-2):], "\n")
}
