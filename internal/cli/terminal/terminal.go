// Package terminal shares a terminal among output, messages and a progress bar,
// and keeps users' text from acting on it.
package terminal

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

// A Terminal is a command's standard output and standard error. It is safe for
// concurrent use.
type Terminal struct {
	stdout, stderr io.Writer

	muted atomic.Bool

	mutex sync.Mutex
	// barShown is set while the last line of standard error holds a bar.
	barShown bool
}

// New returns a Terminal on two streams.
func New(stdout, stderr io.Writer) *Terminal { return &Terminal{stdout: stdout, stderr: stderr} }

// Mute drops all later output and messages. It does not wait for a write that is blocked.
func (t *Terminal) Mute() { t.muted.Store(true) }

// Write writes whole lines to standard output.
func (t *Terminal) Write(lines []byte) (int, error) {
	if t.muted.Load() {
		return len(lines), nil
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	// Even a pipe may end on the same terminal.
	t.hideBar()
	n, err := t.stdout.Write(lines)
	if err != nil {
		return n, fmt.Errorf("cannot write the output: %w", Cause(err))
	}
	return n, nil
}

// Say writes one line to standard error.
func (t *Terminal) Say(format string, args ...any) {
	t.SayWithExcerpt(fmt.Sprintf(format, args...), "")
}

// SayWithExcerpt writes one line to standard error, and below it the lines of an excerpt.
func (t *Terminal) SayWithExcerpt(line, excerpt string) {
	if t.muted.Load() {
		return
	}
	text := append(AppendPrintable(nil, []byte(line)), '\n')
	for line := range strings.Lines(excerpt) {
		text = append(AppendPrintable(text, []byte(strings.TrimSuffix(line, "\n"))), '\n')
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.hideBar()
	_, _ = t.stderr.Write(text) // A failure has nowhere to be reported.
}

func (t *Terminal) hideBar() {
	if t.barShown {
		t.barShown = false
		fmt.Fprint(t.stderr, "\r\x1b[K")
	}
}

// Width returns the columns of the terminal on standard output, or 0 if there is none.
func (t *Terminal) Width() int { return Width(t.stdout) }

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
func (t *Terminal) ShowProgress(label string, total int64, done func() int64) (stop func()) {
	// A bar that wraps cannot be erased.
	const narrowest = 60
	if Width(t.stderr) < narrowest || os.Getenv("TERM") == "dumb" {
		return func() {}
	}
	if total == 0 {
		total = -1
	}
	// The bar only renders; when it is drawn is decided here, under the lock.
	bar := progressbar.NewOptions64(total, progressbar.OptionSetWriter(io.Discard),
		progressbar.OptionSetDescription(label), progressbar.OptionSetWidth(min(40, Width(t.stderr)-50)),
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
				t.drawBar(bar, now)
			}
		}
	})
	return func() {
		close(stopped)
		drawing.Wait()
		t.mutex.Lock()
		defer t.mutex.Unlock()
		t.hideBar()
	}
}

func (t *Terminal) drawBar(bar *progressbar.ProgressBar, done int64) {
	// The work goes on after the last byte has been read, and a file may have grown.
	if total := bar.GetMax64(); total > 0 {
		done = min(done, total-1)
	}
	if bar.Set64(done) != nil {
		return
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.barShown = true
	fmt.Fprint(t.stderr, "\r", strings.TrimSpace(bar.String()), "\x1b[K\r")
}
