// Package console shares a terminal among output, messages and a progress bar,
// and keeps users' text from acting on it.
package console

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// redrawEvery is also how long a job runs before it gets a bar.
const redrawEvery = 150 * time.Millisecond

// A Console is a command's standard output and standard error. It is safe for
// concurrent use.
type Console struct {
	stdout, stderr io.Writer

	muted atomic.Bool

	mutex sync.Mutex
	// barShown is set while the last line of standard error holds a bar.
	barShown bool
}

// New returns a Console on two streams.
func New(stdout, stderr io.Writer) *Console { return &Console{stdout: stdout, stderr: stderr} }

// Mute drops all later output and messages. It does not wait for a write that is blocked.
func (c *Console) Mute() { c.muted.Store(true) }

// Write writes whole lines to standard output.
func (c *Console) Write(lines []byte) (int, error) {
	if c.muted.Load() {
		return len(lines), nil
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	// Even a pipe may end on the same terminal.
	c.hideBar()
	n, err := c.stdout.Write(lines)
	if err != nil {
		return n, fmt.Errorf("cannot write the output: %w", Cause(err))
	}
	return n, nil
}

// Say writes one line to standard error.
func (c *Console) Say(format string, args ...any) {
	c.SayWithExcerpt(fmt.Sprintf(format, args...), "")
}

// SayWithExcerpt writes one line to standard error, and below it the lines of an excerpt.
func (c *Console) SayWithExcerpt(line, excerpt string) {
	if c.muted.Load() {
		return
	}
	text := append(AppendPrintable(nil, []byte(line)), '\n')
	for line := range strings.Lines(excerpt) {
		text = append(AppendPrintable(text, []byte(strings.TrimSuffix(line, "\n"))), '\n')
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.hideBar()
	_, _ = c.stderr.Write(text) // A failure has nowhere to be reported.
}

func (c *Console) hideBar() {
	if c.barShown {
		c.barShown = false
		fmt.Fprint(c.stderr, "\r\x1b[K")
	}
}

// Width returns the columns of the terminal on standard output, or 0 if there is none.
func (c *Console) Width() int { return Width(c.stdout) }

// Width returns the columns of the terminal that a stream is, or 0 if it is none.
func Width(stream any) int {
	file, ok := stream.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) {
		return 0
	}
	if width, _, err := term.GetSize(int(file.Fd())); err == nil && width > 0 {
		return width
	}
	return 80
}

// ShowProgress keeps a bar on standard error, if that is a terminal, until stop
// is called. It polls done for the bytes so far; total is 0 if unknown.
func (c *Console) ShowProgress(label string, total int64, done func() int64) (stop func()) {
	// A bar that wraps cannot be erased.
	const narrowest = 60
	if Width(c.stderr) < narrowest || os.Getenv("TERM") == "dumb" {
		return func() {}
	}
	if total == 0 {
		total = -1
	}
	// The bar only renders; when it is drawn is decided here, under the lock.
	bar := progressbar.NewOptions64(total, progressbar.OptionSetWriter(io.Discard),
		progressbar.OptionSetDescription(label), progressbar.OptionSetWidth(min(40, Width(c.stderr)-50)),
		progressbar.OptionShowBytes(true), progressbar.OptionSpinnerType(14), progressbar.OptionSetSpinnerChangeInterval(0))
	bar.StartWithoutRender()
	stopped := make(chan struct{})
	var drawing sync.WaitGroup
	drawing.Go(func() {
		ticker := time.NewTicker(redrawEvery)
		defer ticker.Stop()
		for drawn := int64(0); ; {
			select {
			case <-stopped:
				return
			case <-ticker.C:
			}
			if now := done(); now != drawn {
				drawn = now
				c.drawBar(bar, now)
			}
		}
	})
	return func() {
		close(stopped)
		drawing.Wait()
		c.mutex.Lock()
		defer c.mutex.Unlock()
		c.hideBar()
	}
}

func (c *Console) drawBar(bar *progressbar.ProgressBar, done int64) {
	// The work goes on after the last byte has been read, and a file may have grown.
	if total := bar.GetMax64(); total > 0 {
		done = min(done, total-1)
	}
	if bar.Set64(done) != nil {
		return
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.barShown = true
	fmt.Fprint(c.stderr, "\r", strings.TrimSpace(bar.String()), "\x1b[K\r")
}
