package transport

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hark/hark/internal/costly/function"
)

// ExecOptions are the surroundings of a function's child processes.
type ExecOptions struct {
	// Dir is their working directory, from which a program such as ./f is found.
	Dir string
	// Stderr, which may be nil, gets what they write to standard error, and word
	// of a restart for stray output. Lines come one at a time and are safe to
	// show. Long ones are cut short, and a flood is thinned.
	Stderr func(line string)
}

// A pool has as many children as it has had calls at once, which the function's
// limit bounds.
type pool struct {
	path string
	argv []string
	dir  string
	log  *errorLog

	queue queue

	// launching is shared by those who start a child, so that Close cannot miss one.
	launching sync.RWMutex
	closed    atomic.Bool
	mutex     sync.Mutex
	children  map[*child]struct{}
}

// Exec returns a transport that sends a line to a long-lived child process, and
// reads a line back. No shell is involved. A child starts when a call finds
// none idle, and one that misbehaves is killed with its descendants.
func Exec(argv []string, options ExecOptions) (function.Transport, error) {
	if len(argv) == 0 || argv[0] == "" {
		return nil, errors.New("exec needs the name of a program")
	}
	path, err := findProgram(argv[0], options.Dir)
	if err != nil {
		return nil, err
	}
	return &pool{
		path:     path,
		argv:     slices.Clone(argv),
		dir:      options.Dir,
		log:      &errorLog{write: options.Stderr},
		children: map[*child]struct{}{},
		queue:    queue{ramp: newRamp(max(runtime.GOMAXPROCS(0), 2))},
	}, nil
}

func findProgram(name, dir string) (string, error) {
	if dir != "" {
		if info, err := os.Stat(dir); err != nil || !info.IsDir() {
			return "", fmt.Errorf("cannot run %q in %q, which is not a directory", name, dir)
		}
	}
	path, err := name, error(nil)
	if filepath.Base(name) != name && !filepath.IsAbs(name) {
		path, err = filepath.Abs(filepath.Join(dir, name))
	}
	if err == nil {
		path, err = exec.LookPath(path)
	}
	if err == nil {
		return path, nil
	}
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return "", fmt.Errorf("cannot run %q: %w", name, err)
}

func (p *pool) Call(ctx context.Context, request []byte) ([]byte, error) {
	reply, _, err := p.CallWithin(ctx, request, math.MaxInt64)
	return reply, err
}

func (p *pool) CallWithin(ctx context.Context, request []byte, timeout time.Duration) (reply []byte, waited time.Duration, err error) {
	request = escapeSeparators(request)
	for again := false; ; again = true {
		if p.closed.Load() {
			return nil, waited, function.ErrClosed
		}
		asked := time.Now()
		c, err := p.queue.await(ctx, again, timeout)
		if waited += time.Since(asked); err != nil {
			return nil, waited, err
		}
		reply, stale, err := p.exchange(ctx, c, request, timeout)
		if !stale {
			return reply, waited, err
		}
		if !errors.Is(err, errGone) {
			p.log.pass("restarted, as " + err.Error())
		}
	}
}

// exchange puts a request to a child, or to a fresh one if c is nil. A failure is
// stale if it lies in what an old child did after its last reply, which is no
// fault of this call.
func (p *pool) exchange(ctx context.Context, c *child, request []byte, timeout time.Duration) (reply []byte, stale bool, err error) {
	fresh, began := c == nil, time.Now()
	if fresh {
		if c, err = p.start(); err != nil {
			p.queue.failedToStart()
			return nil, false, err
		}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	alarm := time.AfterFunc(timeout, func() { cancel(function.TimeoutError(timeout)) })
	defer alarm.Stop()
	spare := context.AfterFunc(ctx, c.kill)

	switch err = c.begin(request[:1]); {
	case !fresh:
		stale = err != nil
	case err != nil:
		p.queue.failedToStart()
	default:
		alarm.Reset(timeout) // Loading a model takes nothing from the time for a reply.
		p.queue.started(time.Since(began), timeout)
	}
	if err == nil {
		reply, err = c.finish(request[1:])
	}
	if err == nil && !fresh && c.replies.Buffered() > 0 {
		// Of two lines, the first may have been held back from an earlier call.
		err, stale = errTwoLines, true
	}
	if spare() && err == nil {
		p.queue.offer(c)
		return reply, false, nil
	}
	cause := context.Cause(ctx) // Before the burial, which takes time too.
	if p.discard(c); cause != nil {
		return nil, false, cause
	}
	return nil, stale, c.explain(err)
}

// escapeSeparators spells out the characters that may stand raw in a JSON string
// although some readers, such as that of Node.js, end a line at them.
func escapeSeparators(request []byte) []byte {
	for _, separator := range "\u0085\u2028\u2029" {
		if bytes.ContainsRune(request, separator) {
			request = bytes.ReplaceAll(request, []byte(string(separator)), fmt.Appendf(nil, `\u%04x`, separator))
		}
	}
	return request
}

func (p *pool) start() (*child, error) {
	p.launching.RLock()
	defer p.launching.RUnlock()
	if p.closed.Load() {
		return nil, function.ErrClosed
	}
	c, err := startChild(&exec.Cmd{Path: p.path, Args: p.argv, Dir: p.dir}, p.log)
	if err != nil {
		return nil, fmt.Errorf("cannot start the program: %w", err)
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.children[c] = struct{}{}
	return c, nil
}

func (p *pool) discard(c *child) {
	c.destroy()
	p.mutex.Lock()
	defer p.mutex.Unlock()
	delete(p.children, c)
}

// Close ends each child's input, and kills those that do not leave soon.
func (p *pool) Close() error {
	var stopped sync.WaitGroup
	p.launching.Lock()
	p.closed.Store(true)
	p.launching.Unlock()
	p.mutex.Lock()
	for c := range p.children {
		stopped.Go(c.dismiss)
	}
	p.mutex.Unlock()
	stopped.Wait()
	return nil
}
