package pipeline

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/hark/hark/internal/audit"
	"github.com/hark/hark/internal/cli/output"
	"github.com/hark/hark/internal/cli/terminal"
	"github.com/hark/hark/internal/engine"
	"github.com/hark/hark/internal/event"
	"github.com/hark/hark/internal/input"
)

// An order tells an obedient engine what to do.
type order struct {
	Time, Matches int
	Fails         bool
}

// obedient gives each event the matches that it asks for, in reverse order.
type obedient struct{ Engine }

func idOf(i int) string { return fmt.Sprintf("s%06d", i) }

func (obedient) Publish(_ context.Context, e engine.Event, notes []engine.Notification) ([]engine.Notification, error) {
	var o order
	if err := json.Unmarshal(e.Data, &o); err != nil || o.Fails {
		return notes, errors.New("refused")
	}
	for i := o.Matches - 1; i >= 0; i-- {
		notes = append(notes, engine.Notification{Subscription: idOf(i), Degree: 1})
	}
	return notes, nil
}

func configFor(source io.Reader, out io.Writer, workers int) Config {
	file := File{Name: "in", topic: "in", open: func() (io.ReadCloser, error) { return io.NopCloser(source), nil }}
	both := terminal.New(out, out)
	return Config{
		Files: []File{file}, Engine: obedient{}, Workers: workers,
		Printer: output.NewPrinter(both, output.IDs, output.Layout{}), Audit: audit.New(), Terminal: both,
	}
}

func linesOf(t *testing.T, orders []order) io.Reader {
	t.Helper()
	var text strings.Builder
	for _, o := range orders {
		if err := json.NewEncoder(&text).Encode(o); err != nil {
			t.Fatal(err)
		}
	}
	return strings.NewReader(text.String())
}

func appendMatches(lines []byte, seq, matches int) []byte {
	for i := range matches {
		lines = fmt.Appendf(lines, "%d\t%s\n", seq, idOf(i))
	}
	return lines
}

func TestAnyNumberOfWorkersAgreesWithLoop(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	orders := make([]order, 5000)
	for i := range orders {
		orders[i] = order{Matches: random.IntN(4), Fails: random.IntN(50) == 0}
	}
	// These fill a batch exactly, and overflow it more than once.
	orders[0], orders[1], orders[3000] = order{Matches: mostNotes}, order{Matches: 1}, order{Matches: 2*mostNotes + 1}

	var want []byte
	var total Result
	for i, o := range orders {
		if o.Fails {
			total.Skipped++
			want = fmt.Appendf(want, "in:%d: refused\n", i+1)
			continue
		}
		total.Events, total.Notifications = total.Events+1, total.Notifications+uint64(o.Matches)
		want = appendMatches(want, int(total.Events), o.Matches)
	}
	for _, workers := range []int{1, 2, 7} {
		var out strings.Builder
		got, err := Run(t.Context(), configFor(linesOf(t, orders), &out, workers))
		if err != nil || out.String() != string(want) || fmt.Sprint(got) != fmt.Sprint(total) {
			t.Errorf("%d workers: %d bytes, %+v, %v; want %d bytes, %+v", workers, out.Len(), got, err, len(want), total)
		}
	}
}

func TestSortIsStableAndKeepsNumbers(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	orders, seqs := make([]order, 3000), make([]int, 3000)
	for i := range orders {
		orders[i], seqs[i] = order{Time: random.IntN(100), Matches: random.IntN(3)}, i+1
	}
	slices.SortStableFunc(seqs, func(a, b int) int { return orders[a-1].Time - orders[b-1].Time })
	var want []byte
	for _, seq := range seqs {
		want = appendMatches(want, seq, orders[seq-1].Matches)
	}
	var out strings.Builder
	config := configFor(linesOf(t, orders), &out, 3)
	config.Sort, config.Labels = true, Labels{Clock: new(input.Clock), TimeFields: []event.Path{{{Key: "Time"}}}}
	if got, err := Run(t.Context(), config); err != nil || got.Late != 0 || out.String() != string(want) {
		t.Errorf("got %d bytes, %+v, %v; want %d bytes", out.Len(), got, err, len(want))
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, io.ErrShortWrite }

func TestFailedWriteEndsRunThatWaitsForInput(t *testing.T) {
	silent, keptOpen := io.Pipe()
	t.Cleanup(func() { _ = keptOpen.Close() })
	large := slices.Repeat([]order{{Matches: 2 * mostNotes}}, 40)
	_, err := Run(t.Context(), configFor(io.MultiReader(linesOf(t, large), silent), fullDisk{}, 3))
	if !errors.Is(err, io.ErrShortWrite) {
		t.Errorf("got %v", err)
	}
}

func TestTopicOfFile(t *testing.T) {
	for path, want := range map[string]string{
		"data/sales.2024.csv.gz": "sales",
		"my sales, #2.csv":       "my_sales___2",
		".hidden.jsonl":          "events",
		"caf\xe9.csv":            "caf_",
		strings.Repeat("é", 200): strings.Repeat("é", 127),
	} {
		if got := topicOf(path); got != want {
			t.Errorf("%q gave %q, want %q", path, got, want)
		}
	}
}
