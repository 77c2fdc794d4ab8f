package engine_test

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"flag"
	"fmt"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/hark/hark/internal/engine"
	"github.com/hark/hark/internal/published"
	"github.com/hark/hark/internal/testkit"
	"github.com/hark/hark/internal/wire"
)

var update = flag.Bool("update", false, "write the snapshots in testdata that are missing")

// The snapshots in testdata hold what fill, fixedEvent and everyKind give, so those must never change.
var everyKind = []struct {
	query string
	count int
}{
	{"FROM air WHERE v IS high", 1},
	{"TOP 2 BY v PER 9 EVENTS", 1},
	{"FROM air WHERE v IS high TOP 2 PER 9m ONCE PER site FOR 4m", 1},
	{"TOP 2 BY v ASC PER 30m", 17},
	{"x != $ TOP 2 BY v PER 25 EVENTS", 10},
	{"TOP 1 BY euclidean([x, v], [$, 50]) ASC PER 40 EVENTS", 9},
	{"TOP 1 BY cosine([x, v], [1, $]) PER 20m", 2},
	{"TOP 1 BY distance(point(x, v), point($, 30)) ASC PER 20m", 2},
	{"TOP 2 DISTINCT site BY v PER 15m", 1},
	{"FROM air TOP 2 LATEST site BY v PER 12 EVENTS", 1},
	{"TOP 2 BY v HALF LIFE 7m PER 1h", 1},
	{"double(v) AS ?twice TOP 2 BY ?twice PER 11m", 1},
	{"TOP 2 DISTINCT site BY v HALF LIFE 1h EVERY 25 EVENTS ONCE PER x", 1},
	{"TOP 2 LATEST site BY v EVERY 1h AT '00:20' IN 'Asia/Kolkata'", 1},
	{"v > 20 ONCE PER site, x FOR 30m", 1},
	{"v > 70 ONCE PER long UNTIL v < 30", 1},
}

const fixedEvents = 70

func fixedEvent(seq int) engine.Event {
	data := fmt.Appendf(nil, `{"v":%d,"x":%d,"site":"%c","long":"%064d"}`, seq*seq*37%101, seq*5%13, 'a'+seq*3%7, seq%3)
	return engine.Event{Topic: []string{"air", "air", "water"}[seq%3], Time: noon.Add(time.Duration(seq) * time.Minute), Data: data, Seq: uint64(seq)}
}

// fill returns an engine with every kind of state that a ranker has.
func fill(t testing.TB, ranker string) *engine.Engine {
	e := newEngine(t, engine.Config{Ranker: published.Ranker(ranker), MinDegree: 0.25})
	testkit.Check(t, e.SetTerm("high", "rising(0, 100)"))
	testkit.Check(t, e.SubscribePattern("pattern", []byte(`{"site": ["a"]}`)))
	for kind, c := range everyKind {
		for i := range c.count {
			if err := e.Subscribe(fmt.Sprintf("%d.%d", kind, i), strings.ReplaceAll(c.query, "$", fmt.Sprint(i))); ranker == "auto" {
				testkit.Check(t, err)
			}
		}
	}
	testkit.Check(t, e.Subscribe("paused", "TOP 1 BY v PER 3 EVENTS ONCE PER x"))
	for seq := range fixedEvents {
		if publish(t, e, fixedEvent(seq)); seq == 10 {
			_, err := e.SetPaused("paused", true)
			testkit.Check(t, err)
			e.Unsubscribe("5.3")
		}
	}
	return e
}

// carryOn returns what each subscription gets from then on.
func carryOn(t testing.TB, e *engine.Engine, events int) map[string][]string {
	got := map[string][]string{}
	add := func(when int, notes []engine.Notification) {
		for _, note := range notes {
			var event engine.Event
			if note.Event != nil {
				event, note.Event = *note.Event, nil
			}
			got[note.Subscription] = append(got[note.Subscription], fmt.Sprintln(when, note, event.Seq, event.Topic, event.Time.Unix(), string(event.Data)))
		}
	}
	for kind, c := range everyKind {
		members, _ := e.Members(fmt.Sprintf("%d.%d", kind, c.count-1))
		add(0, members)
	}
	_, _ = e.SetPaused("paused", false) // Damage may have changed its query.
	for seq := fixedEvents; seq < fixedEvents+events; seq++ {
		notes, _ := e.Publish(t.Context(), fixedEvent(seq), nil) // Or brought the clock to its end.
		add(seq, notes)
	}
	add(-1, e.Flush(e.Advance(noon.Add(10*time.Hour), nil)))
	return got
}

func TestSnapshotsOfFormat1StillOpen(t *testing.T) {
	for _, ranker := range []string{"auto", "sasf"} {
		path, original := filepath.Join("testdata", "format1_"+ranker+".snapshot"), fill(t, ranker)
		saved, err := os.ReadFile(path)
		if *update && errors.Is(err, os.ErrNotExist) {
			saved = save(t, original)
			err = os.WriteFile(path, saved, 0o644)
		}
		testkit.Check(t, err)
		got, want := carryOn(t, restored(t, engine.Config{Ranker: published.Ranker(ranker)}, saved), 100), carryOn(t, original, 100)
		if len(got) != original.Len() {
			t.Errorf("%s: %d of %d subscriptions deliver", ranker, len(got), original.Len())
		}
		for id := range want {
			if !slices.Equal(got[id], want[id]) {
				t.Errorf("%s: %s gets\n%v, want\n%v", ranker, id, got[id], want[id])
			}
		}
	}
}

func TestASnapshotIsOfOneMoment(t *testing.T) {
	e := fill(t, "auto")
	snapshot := e.Snapshot()
	want := carryOn(t, e, 30)
	e.Unsubscribe("1.0")
	testkit.Check(t, e.Subscribe("0.0", "TOP 1 PER 1h"))
	e.Compact()
	var saved bytes.Buffer
	_, err := snapshot.WriteTo(&saved)
	testkit.Check(t, err)
	saved.WriteString("what follows")
	e = newEngine(t, engine.Config{})
	if testkit.Check(t, e.Restore(&saved)); fmt.Sprint(carryOn(t, e, 30)) != fmt.Sprint(want) || saved.String() != "what follows" {
		t.Errorf("the restored engine differs, or left %q unread", &saved)
	}
}

func TestManySubscriptionsSpanBlocks(t *testing.T) {
	e := newEngine(t, engine.Config{})
	subscribeMany(t, e, 30, "v > $"+strings.Repeat(" ", 100_000)+"ONCE PER id")
	publish(t, e, scored(1, 9.5, 0))
	if notes := publish(t, restored(t, engine.Config{}, save(t, e)), scored(1, 100, 0)); len(notes) != 20 {
		t.Errorf("got %d notifications, want 20", len(notes))
	}
}

func TestRestoreRefuses(t *testing.T) {
	saved := save(t, fill(t, "auto"))
	newer := bytes.Replace(saved, []byte("engine\n\x01"), []byte("engine\n\x02"), 1)
	withoutFunction := newEngine(t, engine.Config{})
	_, err := withoutFunction.DeleteFunction("double")
	testkit.Check(t, err)
	for _, c := range []struct {
		named  string
		engine *engine.Engine
		in     io.Reader
	}{
		{"format 2", nil, bytes.NewReader(newer)},
		{"not a saved engine", nil, strings.NewReader(`{"this": "is something else"}`)},
		{"no disk", nil, io.MultiReader(bytes.NewReader(saved[:500]), iotest.ErrReader(errors.New("no disk")))},
		{"another ranker (the default)", newEngine(t, engine.Config{Ranker: published.Ranker("sa")}), bytes.NewReader(saved)},
		{"double", withoutFunction, bytes.NewReader(saved)},
	} {
		e := cmp.Or(c.engine, newEngine(t, engine.Config{}))
		if err := e.Restore(c.in); err == nil || !strings.Contains(err.Error(), c.named) {
			t.Errorf("got %v, want an error that says %q", err, c.named)
		}
		if _, err := e.Publish(t.Context(), fixedEvent(1), nil); !errors.Is(err, engine.ErrClosed) {
			t.Errorf("after %q, Publish gives %v", c.named, err)
		}
	}
	used := fill(t, "auto")
	if err := used.Restore(bytes.NewReader(saved)); err == nil || len(publish(t, used, fixedEvent(fixedEvents))) == 0 {
		t.Errorf("an engine in use gives %v, or has stopped", err)
	}
}

func TestCutAndDamagedSnapshotsAreRefused(t *testing.T) {
	saved := save(t, fill(t, "auto"))
	for at := 0; at < len(saved); at += 1 + at/40 {
		if err := newEngine(t, engine.Config{}).Restore(bytes.NewReader(saved[:at])); !errors.Is(err, wire.ErrDamaged) {
			t.Fatalf("cut at %d: %v", at, err)
		}
		damaged := bytes.Clone(saved)
		if damaged[at] ^= 1 << (at % 8); newEngine(t, engine.Config{}).Restore(bytes.NewReader(damaged)) == nil {
			t.Fatalf("damage at %d was not seen", at)
		}
	}
}

// repairChecksums lets damage reach the code behind them.
func repairChecksums(saved []byte) []byte {
	const head, header = len("hark engine\n") + 1, 12
	saved = bytes.Clone(saved)
	for rest := saved[min(head, len(saved)):]; len(rest) >= header; {
		length := min(binary.LittleEndian.Uint64(rest), uint64(len(rest)-header))
		binary.LittleEndian.PutUint64(rest, length)
		binary.LittleEndian.PutUint32(rest[8:], crc32.Checksum(rest[header:][:length], crc32.MakeTable(crc32.Castagnoli)))
		rest = rest[header:][length:]
	}
	return saved
}

// survive reports whether a snapshot was accepted. One that was must also work, if not rightly.
func survive(t *testing.T, ranker string, saved []byte) bool {
	e := newEngine(t, engine.Config{Ranker: published.Ranker(ranker)})
	if e.Restore(bytes.NewReader(repairChecksums(saved))) != nil {
		return false
	}
	carryOn(t, e, 45)
	save(t, e)
	for kind, c := range everyKind {
		for i := range c.count {
			e.Unsubscribe(fmt.Sprintf("%d.%d", kind, i))
		}
	}
	return true
}

func TestDamageBehindTheChecksumsCausesNoPanic(t *testing.T) {
	for _, ranker := range []string{"auto", "sasf"} {
		saved := save(t, fill(t, ranker))
		for seed := range 150 * *soak {
			t.Run(fmt.Sprint(ranker, "/", seed), func(t *testing.T) {
				random, damaged := rand.New(rand.NewPCG(uint64(seed), 0)), bytes.Clone(saved)
				for range 1 + random.IntN(3) {
					at := random.IntN(len(damaged))
					damaged[at] = pick(random, 0, 1, 0x7f, 0xff, damaged[at]+1, damaged[at]-1, damaged[at]^1<<random.IntN(8))
				}
				survive(t, ranker, damaged)
			})
		}
		if !survive(t, ranker, saved) {
			t.Error("repairing the checksums spoils a sound snapshot")
		}
	}
}

// Events that expire in the wrong order would set a timer in the past, and random damage seldom hits them.
func TestEachNumberOfAWindowCanBeDamaged(t *testing.T) {
	for _, query := range []string{"x != $ TOP 1 BY v PER 9 EVENTS", "TOP 1 BY v PER 9 EVENTS"} {
		e := newEngine(t, engine.Config{})
		subscribeMany(t, e, 17, query)
		for seq := range 4 {
			publish(t, e, engine.Event{Data: fmt.Appendf(nil, `{"x":99,"v":%d}`, 900-seq)})
		}
		saved := save(t, e)
		for at := len(saved) - 100; at < len(saved); at++ {
			for _, wrong := range []byte{0, 5, 127} {
				damaged := bytes.Clone(saved)
				damaged[at] = wrong
				survive(t, "auto", damaged)
			}
		}
	}
}

func FuzzRestore(f *testing.F) {
	rankers := []string{"auto", "sasf", "rapf"}
	for i, ranker := range rankers {
		f.Add(uint8(i), save(f, fill(f, ranker)))
	}
	f.Fuzz(func(t *testing.T, ranker uint8, saved []byte) { survive(t, rankers[int(ranker)%len(rankers)], saved) })
}
