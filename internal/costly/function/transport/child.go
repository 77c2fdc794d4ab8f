package transport

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/hark/hark/internal/costly/function"
	"github.com/hark/hark/internal/nudge"
)

const (
	dismissalGrace = time.Second            // For a child to leave once its input has ended.
	burialGrace    = 250 * time.Millisecond // For a killed child to end, and again for its last words.
)

// Every failure here costs a restart, so none is a BadReply.
var (
	errEndless  = errors.Unwrap(function.ErrReplyTooLarge)
	errGone     = errors.New("the program ended without a reply")
	errTwoLines = errors.New("the program wrote more than one line for a request")
)

// A child is one process of a function. It serves one call at a time, but may
// be killed, dismissed or destroyed from anywhere.
type child struct {
	stdin, stdout, stderr *os.File
	replies               *bufio.Reader
	lastWords             atomic.Pointer[string] // The latest line on stderr.

	doomed nudge.Nudge   // Takes a request to kill.
	exited chan struct{} // Closed once state is set and the descendants are killed.
	state  *os.ProcessState
	silent chan struct{} // Closed once stderr has been read to its end.
}

func startChild(command *exec.Cmd, log *errorLog) (*child, error) {
	// Pipes of our own, as those of exec.Cmd close at Wait, with replies unread.
	var readers, writers [3]*os.File
	for i := range readers {
		var err error
		if readers[i], writers[i], err = os.Pipe(); err != nil {
			closeFiles(append(readers[:i], writers[:i]...)...)
			return nil, err
		}
	}
	command.Stdin, command.Stdout, command.Stderr = readers[0], writers[1], writers[2]
	defer closeFiles(readers[0], writers[1], writers[2])
	c := &child{
		stdin: writers[0], stdout: readers[1], stderr: readers[2],
		replies: bufio.NewReaderSize(readers[1], 64<<10),
		doomed:  nudge.New(), exited: make(chan struct{}), silent: make(chan struct{}),
	}
	started := make(chan error)
	go c.supervise(command, started)
	if err := <-started; err != nil {
		closeFiles(c.stdin, c.stdout, c.stderr)
		return nil, err
	}
	go func() {
		defer close(c.silent)
		log.copy(c.stderr, &c.lastWords)
	}()
	return c, nil
}

// closeFiles closes pipes, which hold nothing that closing could lose.
func closeFiles(files ...*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}

// supervise starts the process and sees to its end.
func (c *child) supervise(command *exec.Cmd, started chan<- error) {
	// Linux kills the child when the thread that started it ends.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	killFamily, err := startFamily(command)
	started <- err
	if err != nil {
		return
	}
	reaped := make(chan struct{})
	go func() {
		// The family is killed once and without delay: its id may be reused later.
		select {
		case <-c.doomed:
		case <-reaped:
		}
		killFamily()
		_ = command.Process.Kill() // In case it has left its family.
		<-reaped
		close(c.exited)
	}()
	_ = command.Wait() // The state says how it ended.
	c.state = command.ProcessState
	close(reaped)
}

// begin sends the start of a request, and returns once the child has taken it.
//
// Replies carry no id, so an extra line would pass for the reply to the next
// request. But a child that reads again is done with the last request, and
// cannot yet answer this one: whatever it has written by then is stray.
func (c *child) begin(start []byte) error {
	if _, err := c.stdin.Write(start); err != nil {
		return errGone
	}
	for round := 0; ; round++ {
		taken := inputTaken(c.stdin)
		if c.replies.Buffered() > 0 || hasOutput(c.stdout) {
			if _, err := c.replies.Peek(1); err != nil {
				return errGone
			}
			stray, _ := c.replies.Peek(c.replies.Buffered())
			return fmt.Errorf("the program wrote to standard output unasked: %s", function.Excerpt(stray))
		}
		select {
		case <-c.exited:
			return errGone
		default:
		}
		if taken {
			return nil
		}
		pause(round)
	}
}

// finish sends the rest of a request, and reads the reply.
func (c *child) finish(rest []byte) ([]byte, error) {
	if _, err := c.stdin.Write(append(rest[:len(rest):len(rest)], '\n')); err != nil {
		return nil, errGone
	}
	var reply []byte
	for {
		part, err := c.replies.ReadSlice('\n')
		reply = append(reply, part...)
		switch {
		case len(reply) > function.MaxReplyBytes:
			return nil, errEndless
		case errors.Is(err, bufio.ErrBufferFull):
		case function.IsReply(reply): // The last reply of a child needs no line break.
			return reply, nil
		case err != nil:
			return nil, errGone
		default:
			return nil, fmt.Errorf(`the reply is not a JSON object with a "result": %s`, function.Excerpt(reply))
		}
	}
}

// explain adds to errGone what is known of a destroyed child's end.
func (c *child) explain(err error) error {
	if !errors.Is(err, errGone) {
		return err
	}
	select {
	case <-c.exited:
		err = fmt.Errorf("%w (%v)", err, c.state)
	default:
	}
	if line := c.lastWords.Load(); line != nil {
		err = fmt.Errorf("%w: %s", err, *line)
	}
	return err
}

// kill also frees a caller from the pipes, which an escaped descendant may hold open.
func (c *child) kill() {
	c.doomed.Send()
	closeFiles(c.stdin, c.stdout)
}

// destroy kills the child and frees all that it holds.
func (c *child) destroy() {
	c.kill()
	awaitFor(c.exited, burialGrace)
	awaitFor(c.silent, burialGrace)
	closeFiles(c.stderr)
}

// dismiss lets the child leave by itself before it is destroyed.
func (c *child) dismiss() {
	closeFiles(c.stdin)
	awaitFor(c.exited, dismissalGrace)
	c.destroy()
}

func awaitFor(done <-chan struct{}, limit time.Duration) {
	select {
	case <-done:
	case <-time.After(limit):
	}
}

// withDescriptor calls use unless the file is closed. File.Fd would make the
// file's reads deaf to Close.
func withDescriptor(file *os.File, use func(descriptor uintptr)) {
	if raw, err := file.SyscallConn(); err == nil {
		_ = raw.Control(use)
	}
}
