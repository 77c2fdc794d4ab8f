package transport

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"sync"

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

	mutex    sync.Mutex
	closed   bool
	children map[*child]struct{}
	idle     []*child // The last used on top, as it is the warmest.
	// mayStart is how many more children may be starting up. Dozens of interpreters
	// at once would starve each other of processors, and all time out.
	mayStart int
	waiting  []chan *child // Each gets a child, or nil as leave to start one.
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
		mayStart: max(runtime.GOMAXPROCS(0), 2),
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
	request = escapeSeparators(request)
	for again := false; ; again = true {
		c, fresh, err := p.take(ctx, again)
		if err != nil {
			return nil, err
		}
		spare := context.AfterFunc(ctx, c.kill)
		err = c.begin(request[:1])
		if fresh {
			p.offer(nil)
		}
		// What an old child did after its last reply is no fault of this call.
		stale := err != nil && !fresh
		var reply []byte
		if err == nil {
			reply, err = c.finish(request[1:])
		}
		if err == nil && !fresh && c.replies.Buffered() > 0 {
			// Of two lines, the first may have been held back from an earlier call.
			err, stale = errTwoLines, true
		}
		if spare() && err == nil {
			p.offer(c)
			return reply, nil
		}
		p.discard(c)
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case !stale:
			return nil, c.explain(err)
		case !errors.Is(err, errGone):
			p.log.pass("restarted, as " + err.Error())
		}
	}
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

// take returns a child for one call. Once a fresh one has started up or failed
// to, the caller must offer its leave to start to the next.
func (p *pool) take(ctx context.Context, urgent bool) (c *child, fresh bool, err error) {
	if c, err = p.await(ctx, urgent); c != nil || err != nil {
		return c, false, err
	}
	if c, err = p.start(); err != nil {
		p.offer(nil)
	}
	return c, true, err
}

// await returns an idle child, or nil as leave to start one. An urgent caller
// has been through the queue already, and goes to its front.
func (p *pool) await(ctx context.Context, urgent bool) (*child, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	switch last := len(p.idle) - 1; {
	case p.closed:
		return nil, function.ErrClosed
	case last >= 0:
		c := p.idle[last]
		p.idle = slices.Delete(p.idle, last, last+1)
		return c, nil
	case p.mayStart > 0:
		p.mayStart--
		return nil, nil
	}
	turn := make(chan *child, 1)
	if urgent {
		p.waiting = slices.Insert(p.waiting, 0, turn)
	} else {
		p.waiting = append(p.waiting, turn)
	}
	p.mutex.Unlock()
	select {
	case c := <-turn:
		p.mutex.Lock()
		return c, nil
	case <-ctx.Done():
		p.mutex.Lock()
	}
	if at := slices.Index(p.waiting, turn); at >= 0 {
		p.waiting = slices.Delete(p.waiting, at, at+1)
	} else {
		p.hand(<-turn)
	}
	return nil, ctx.Err()
}

// offer passes on an idle child, or nil as leave to start one.
func (p *pool) offer(c *child) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.hand(c)
}

func (p *pool) hand(c *child) {
	switch {
	case len(p.waiting) > 0:
		p.waiting[0] <- c
		p.waiting = p.waiting[1:]
	case c == nil:
		p.mayStart++
	default:
		p.idle = append(p.idle, c)
	}
}

// start holds the lock throughout, so that Close cannot miss a child.
func (p *pool) start() (*child, error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.closed {
		return nil, function.ErrClosed
	}
	c, err := startChild(&exec.Cmd{Path: p.path, Args: p.argv, Dir: p.dir}, p.log)
	if err != nil {
		return nil, fmt.Errorf("cannot start the program: %w", err)
	}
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
	p.mutex.Lock()
	p.closed = true
	for c := range p.children {
		stopped.Go(c.dismiss)
	}
	p.mutex.Unlock()
	stopped.Wait()
	return nil
}
