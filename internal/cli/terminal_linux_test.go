package cli_test

import (
	"bufio"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sys/unix"

	"github.com/hark/hark/internal/testkit"
)

// A screen shows what a terminal would. It knows returns, line feeds and
// erasing to the line's end, and fails the test on any other control.
type screen struct {
	t      *testing.T
	in     *bufio.Reader
	lines  []string
	line   []rune
	column int
}

// openTerminal returns the end of a new pseudo-terminal that a program writes to.
func openTerminal(t *testing.T, columns uint16) (*os.File, *screen) {
	master, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		t.Skip("there are no pseudo-terminals:", err)
	}
	t.Cleanup(func() { testkit.Check(t, master.Close()) })
	testkit.Check(t, unix.IoctlSetPointerInt(int(master.Fd()), unix.TIOCSPTLCK, 0))
	testkit.Check(t, unix.IoctlSetWinsize(int(master.Fd()), unix.TIOCSWINSZ, &unix.Winsize{Row: 24, Col: columns}))
	number, err := unix.IoctlGetInt(int(master.Fd()), unix.TIOCGPTN)
	testkit.Check(t, err)
	terminal, err := os.OpenFile("/dev/pts/"+strconv.Itoa(number), os.O_RDWR|unix.O_NOCTTY, 0)
	testkit.Check(t, err)
	return terminal, &screen{t: t, in: bufio.NewReader(master)}
}

// step shows one character, and returns false once the program has ended.
func (s *screen) step() bool {
	r, _, err := s.in.ReadRune()
	switch {
	case err != nil:
		return false
	case r == '\r':
		s.column = 0
	case r == '\n':
		s.lines, s.line = append(s.lines, string(s.line)), nil
	case r == '\x1b':
		if sequence, _ := s.in.ReadString('K'); sequence != "[K" {
			s.t.Fatalf("the terminal got the sequence %q", sequence)
		}
		s.line = s.line[:s.column]
	case r < ' ' || 0x7f <= r && r <= 0x9f:
		s.t.Fatalf("the terminal got %q", r)
	case s.column < len(s.line):
		s.line[s.column], s.column = r, s.column+1
	default:
		s.line, s.column = append(s.line, r), s.column+1
	}
	return true
}

// awaitBar waits for a progress bar below so many lines.
func (s *screen) awaitBar(lines int) {
	s.t.Helper()
	for len(s.lines) < lines || !strings.Contains(string(s.line), "matching") {
		if !s.step() {
			s.t.Fatalf("there was no bar below %q", s.lines)
		}
	}
}

func TestTableAndProgressBarShareTerminal(t *testing.T) {
	terminal, screen := openTerminal(t, 70)
	s := newSession(t, "match", "-q", "n > 0")
	s.Stdout, s.Stderr, s.Env = terminal, terminal, append(os.Environ(), "TERM=xterm")
	testkit.Check(t, s.Start())
	testkit.Check(t, terminal.Close())

	s.send(`{"n":1}` + "\n")
	screen.awaitBar(2)
	s.send("oops\n")
	screen.awaitBar(3)
	s.send(`{"n":2,"text":"` + "\u009b" + `2J, and more than there is room for"}` + "\n")
	screen.awaitBar(4)
	testkit.Check(t, s.stdin.Close())
	for screen.step() {
	}
	s.expectStatus(1)

	want := []string{
		`   SEQ  SUBSCRIPTION  DEGREE  TOPIC   EVENT`,
		`     1  q1              1.00  events  {"n":1}`,
		`stdin:2: an event must be a JSON object, which starts with {`,
		`     2  q1              1.00  events  {"n":2,"text":"\u009b2J, and mo…`,
		``,
	}
	if diff := cmp.Diff(want, append(screen.lines, string(screen.line))); diff != "" {
		t.Error(diff)
	}
}
