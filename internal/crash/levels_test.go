package crash

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"text/tabwriter"

	"github.com/hark/hark/internal/testkit"
)

// A level is something that a server under a steady load must not need ever more of.
type level struct {
	name string
	// noise is the rise that counts for nothing, however small the level is.
	noise   float64
	samples []float64
}

// quarters returns the median of each quarter of the run, which bursts and the saw teeth of collection and trimming do not move.
func (l *level) quarters() (medians [4]float64) {
	for i := range medians {
		part := slices.Sorted(slices.Values(l.samples[i*len(l.samples)/4 : (i+1)*len(l.samples)/4]))
		medians[i] = part[len(part)/2]
	}
	return medians
}

// grows reports whether the last quarter is over a tenth above the second. The first is for filling up.
func (l *level) grows() bool {
	q := l.quarters()
	return q[3]-q[1] > max(l.noise, q[1]/10)
}

// levels are in the order of their first samples.
type levels []*level

func (all *levels) add(name string, noise, sample float64) {
	i := slices.IndexFunc(*all, func(l *level) bool { return l.name == name })
	if i < 0 {
		i, *all = len(*all), append(*all, &level{name: name, noise: noise})
	}
	(*all)[i].samples = append((*all)[i].samples, sample)
}

const mebibyte = 1 << 20

func (all *levels) sample(s *site) {
	metrics := s.metrics()
	for _, name := range []string{"go_gc_heap_live_bytes", "process_resident_memory_bytes", "go_goroutines", "process_open_fds"} {
		if _, found := metrics[name]; !found && runtime.GOOS == "linux" {
			s.t.Fatalf("there is no metric %s, whose level would pass as 0", name)
		}
	}
	all.add("live heap, MiB", 1, metrics["go_gc_heap_live_bytes"]/mebibyte)
	all.add("resident, MiB", 1, metrics["process_resident_memory_bytes"]/mebibyte)
	all.add("goroutines", 5, metrics["go_goroutines"])
	all.add("open files", 5, metrics["process_open_fds"])
	all.add("series of metrics", 5, metrics[seriesCount])
	parts := folderParts(s)
	for _, p := range folder {
		all.add(p.name+", MiB", max(1, p.streams*blockMebibytes), parts[p.name].bytes/mebibyte)
		all.add(p.name+", files", 3, parts[p.name].files)
	}
}

func (all levels) String() string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "median of quarter\t1\t2\t3\t4\tpeak\t")
	for _, l := range all {
		q := l.quarters()
		fmt.Fprintf(table, "%s\t%.1f\t%.1f\t%.1f\t%.1f\t%.1f\t\n", l.name, q[0], q[1], q[2], q[3], slices.Max(l.samples))
	}
	_ = table.Flush() // A Builder does not fail.
	return text.String()
}

// blockMebibytes is the grain in which JetStream frees a stream's space. A quiet stream takes longer than the run to fill a block.
const blockMebibytes = 8

// folder divides the data folder. A file counts for the first part that its path has a piece of.
var folder = []struct {
	name, piece string
	// streams are those that the churn writes to.
	streams float64
}{
	{"log", "HARK_LOG", 1}, {"output", "HARK_OUTPUT", 2}, {"snapshots", "HARK_SNAPSHOTS", 1}, {"pushes", "HARK_DELIVERIES", 1},
	{"feed index", "feeds", 0}, {"scratch", "scratch", 0}, {"other", "", 0},
}

type usage struct{ bytes, files float64 }

// folderParts passes over files that go while it looks.
func folderParts(s *site) map[string]usage {
	parts := make(map[string]usage)
	count := func(name, path string) {
		info, err := os.Stat(path)
		for _, p := range folder {
			if err == nil && info.Mode().IsRegular() && strings.Contains(strings.TrimPrefix(name, s.data), p.piece) {
				parts[p.name] = usage{parts[p.name].bytes + float64(info.Size()), parts[p.name].files + 1}
				return
			}
		}
	}
	testkit.Check(s.t, filepath.WalkDir(s.data, func(path string, _ fs.DirEntry, _ error) error {
		count(path, path)
		return nil
	}))
	// Linux also shows the files that are open and have no name, such as the catalog's.
	for _, open := range testkit.Must(filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", s.server.PID())))(s.t) {
		if target, _ := os.Readlink(open); strings.HasSuffix(target, " (deleted)") {
			count(target, open)
		}
	}
	return parts
}

func TestTheRuleForLevelsTellsALeakFromNoise(t *testing.T) {
	const samples = 600
	random := rand.New(rand.NewPCG(1, 2))
	teeth := func(i int) float64 { return float64(i % 37) }
	for _, c := range []struct {
		name  string
		at    func(i int) float64
		grows bool
	}{
		{"flat", func(int) float64 { return 100 }, false},
		{"noisy", func(int) float64 { return 100 + 10*random.NormFloat64() }, false},
		{"saw teeth", func(i int) float64 { return 20 + teeth(i) }, false},
		{"fills up", func(i int) float64 { return float64(min(i, samples/4)) }, false},
		{"late bursts", func(i int) float64 { return 100 + float64(i*(i%10/9)) }, false},
		{"one more of few", func(i int) float64 { return float64(2 + i/400) }, false},
		{"falls", func(i int) float64 { return float64(samples - i) }, false},
		{"a leak of a quarter", func(i int) float64 { return 100 + 25*float64(i)/samples }, true},
		{"a leak under saw teeth", func(i int) float64 { return 20 + teeth(i) + float64(i)/30 }, true},
		{"a leak from nothing", func(i int) float64 { return float64(i / 100) }, true},
		{"a late leak", func(i int) float64 { return 100 + float64(max(0, i-samples*2/3)) }, true},
		{"a burst that is kept", func(i int) float64 { return float64(100 + 50*(i/350)) }, true},
	} {
		var all levels
		for i := range samples {
			all.add(c.name, 1, c.at(i))
		}
		if all[0].grows() != c.grows {
			t.Errorf("grows is %v for\n%v", !c.grows, all)
		}
	}
}
