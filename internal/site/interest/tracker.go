package interest

import (
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/hark/hark/internal/broker/catalog"
	"github.com/hark/hark/internal/broker/ledger"
	"github.com/hark/hark/internal/lang"
	"github.com/hark/hark/internal/wire"
)

// A class is a share of the room for entries.
type class uint8

const (
	// plain filters lose next to nothing as rows, and intricate ones would.
	plain class = iota
	intricate
	ranked
	classes
)

type size struct{ count, bytes int }

// limits bound a summary.
type limits struct {
	entries  [classes]size
	rowBytes int
}

var standardLimits = limits{
	entries:  [...]size{plain: {1000, 512 << 10}, intricate: {20_000, 3 << 20}, ranked: {catalog.MaxTravellers, 2 << 20}},
	rowBytes: 16 << 20,
}

const (
	// keptChanges is how many bytes of changes an origin may be behind, and not need the whole summary.
	keptChanges = 1 << 20
	// What no subscription wants any more may stay for patience, and patienceEach more for each subscription.
	patience     = time.Minute
	patienceEach = time.Millisecond
)

// A Tracker keeps the summary of one site's subscriptions, for all its origins. It is for one goroutine at a time.
type Tracker struct {
	view    func() *ledger.View
	limits  limits
	step    uint64
	version Version
	// changes are the last bytes of the version's Length.
	changes wire.Encoder

	terms map[string]string
	cut   float64
	// The summary must be made anew if one of usedTerms changes, or the cut if usesCut.
	usedTerms map[string]bool
	usesCut   bool

	entries map[string]*use
	sizes   [classes]size
	// hasSpilled says that a filter of the class has gone to the rows for lack of room.
	hasSpilled [classes]bool
	merged     merged

	// gone counts the subscriptions that have left and are still in the summary. The first left at goneSince.
	present, gone int
	goneSince     time.Time
}

// A use counts the subscriptions of an entry. Unless isComplete, the same filter may have others in the rows.
type use struct {
	class      class
	count      int
	isComplete bool
}

// NewTracker sums up the catalog of the current view, as from Ledger.View. The caller then gives
// Follow the steps after Step. The Tracker asks for a view again whenever it makes the summary anew.
func NewTracker(view func() *ledger.View) *Tracker { return newTracker(view, standardLimits) }

func newTracker(view func() *ledger.View, limits limits) *Tracker {
	t := &Tracker{view: view, limits: limits}
	t.rebuild()
	return t
}

func (t *Tracker) rebuild() {
	view := t.view()
	state := view.Catalog
	*t = Tracker{
		view: t.view, limits: t.limits, step: view.Step, version: Version{Step: view.Step}, cut: state.MinDegree,
		terms: make(map[string]string), usedTerms: make(map[string]bool), entries: make(map[string]*use), merged: merged{numbers: make(map[string]int)},
	}
	for term := range state.Terms("") {
		t.terms[strings.Clone(term.Name)] = withoutComments(term.Shape)
	}
	for owner := range state.Owners("") {
		for sub := range state.Subscriptions(owner.Name, "") {
			t.add(&sub)
			t.changes.Data = t.changes.Data[:0]
		}
	}
	t.startSeries()
}

func (t *Tracker) startSeries() {
	t.version.Series, t.version.Length, t.changes = rand.Uint64()|1, 0, wire.Encoder{}
}

// Follow takes the next step of the log, of any kind. It passes over those up to Step, which may leap ahead.
// Most take microseconds; one that makes the summary anew takes seconds at a million subscriptions.
func (t *Tracker) Follow(step *ledger.Step) error {
	if step.Number <= t.step {
		return nil
	}
	isOutdated := false
	if step.Kind == ledger.Change {
		change, err := catalog.DecodeChange(step.Data)
		if err != nil {
			return err
		}
		isOutdated = t.change(step, &change)
	}
	t.step = step.Number
	// The first rule spreads the cost of a rebuild over many removals.
	if isOutdated || t.gone > 16+t.present/4 || t.gone > 0 && step.Time.Sub(t.goneSince) > patience+time.Duration(t.present)*patienceEach {
		t.rebuild()
	}
	return nil
}

// change reports whether the summary must be made anew.
func (t *Tracker) change(step *ledger.Step, c *catalog.Change) bool {
	switch c.Kind {
	case catalog.PutTerm:
		t.terms[c.Term.Name] = withoutComments(c.Term.Shape)
		return t.usedTerms[c.Term.Name]
	case catalog.DeleteTerm:
		delete(t.terms, c.Term.Name)
	case catalog.SetMinDegree:
		t.cut = c.MinDegree
		return t.usesCut
	case catalog.SetSubscription:
		if c.After != nil {
			c.After.TakeEffect(step.Number, step.Time)
		}
		t.replace(c.Before, c.After, step.Time)
		t.version.Step = step.Number
	}
	return false
}

func (t *Tracker) replace(before, after *catalog.Subscription, now time.Time) {
	series, length := t.version.Series, len(t.changes.Data)
	// What is the same in both versions stays, if the new one comes first.
	t.add(after)
	if !t.remove(before) {
		if t.gone++; t.gone == 1 {
			t.goneSince = now
		}
	}
	if t.version.Series != series {
		t.changes = wire.Encoder{}
		return
	}
	if t.version.Length += uint64(len(t.changes.Data) - length); len(t.changes.Data) > 2*keptChanges {
		t.changes.Data = slices.Clone(t.changes.Data[len(t.changes.Data)-keptChanges:])
	}
}

// describe returns a subscription's entry and its filter. What cannot be read wants everything.
func (t *Tracker) describe(sub *catalog.Subscription) (*entry, *lang.Query) {
	n := &entry{text: sub.Source(), isPattern: sub.IsPattern, functions: sub.Functions(), since: sub.Since}
	if sub.IsPattern {
		n.topics = sub.Topics
	}
	for _, name := range sub.Terms() {
		n.terms, t.usedTerms[name] = append(n.terms, catalog.Term{Name: name, Shape: t.terms[name]}), true
	}
	if n.dropComments() == nil {
		query, err := n.parse()
		if err == nil && usesDefaultCut(query) {
			n.cut, t.usesCut = t.cut, true
		}
		if err == nil && n.resolve(query) == nil {
			return n, filterOf(query)
		}
	}
	return &entry{text: "FROM #"}, new(lang.Query)
}

func (t *Tracker) add(sub *catalog.Subscription) {
	if sub == nil || sub.Paused {
		return
	}
	t.present++
	n, filter := t.describe(sub)
	encoded := n.encode()
	if u := t.entries[encoded]; u != nil {
		u.count++
		return
	}
	class := plain
	outline, isLossy := outlineOf(filter)
	if n.isRanked() {
		class = ranked
	} else if isLossy {
		class = intricate
	}
	if used, room := &t.sizes[class], t.limits.entries[class]; used.count < room.count && used.bytes+len(encoded) <= room.bytes {
		used.count, used.bytes = used.count+1, used.bytes+len(encoded)
		t.entries[encoded] = &use{class, 1, !t.hasSpilled[class]}
		t.changes.Uint(addEntry)
		t.changes.Text(encoded)
		return
	}
	t.hasSpilled[class] = true
	if t.merged.add(outline, &t.changes); t.merged.bytes > t.limits.rowBytes {
		t.merged.shrink(t.limits.rowBytes)
		t.startSeries()
	}
}

// remove reports whether the summary keeps nothing for the subscription's sake.
func (t *Tracker) remove(sub *catalog.Subscription) bool {
	if sub == nil || sub.Paused {
		return true
	}
	t.present--
	n, _ := t.describe(sub)
	encoded := n.encode()
	u := t.entries[encoded]
	if u == nil || !u.isComplete {
		return false
	}
	if u.count--; u.count == 0 {
		used := &t.sizes[u.class]
		used.count, used.bytes = used.count-1, used.bytes-len(encoded)
		delete(t.entries, encoded)
		t.changes.Uint(dropEntry)
		t.changes.Text(encoded)
	}
	return true
}

// Step is the last one followed. A Selector that has the current Version serves all subscriptions up to it.
func (t *Tracker) Step() uint64 { return t.step }

// Version moves at each change of a subscription or of what it means, and when the summary narrows.
// Whenever it has moved, origins should get an Update at once.
func (t *Tracker) Version() Version { return t.version }

// Update returns the messages that bring a Selector from a version to the current one: none if that is
// the same, the changes if they are still known, and else the whole summary, as for the zero Version.
// They must reach Selector.Apply in order.
func (t *Tracker) Update(since Version) [][]byte {
	if since == t.version {
		return nil
	}
	var e wire.Encoder
	if behind := t.version.Length - since.Length; since.Series == t.version.Series && behind <= uint64(len(t.changes.Data)) {
		since.Encode(&e)
		t.version.Encode(&e)
		return split(append(e.Data, t.changes.Data[len(t.changes.Data)-int(behind):]...))
	}
	Version{}.Encode(&e)
	t.version.Encode(&e)
	for encoded := range t.entries {
		e.Uint(addEntry)
		e.Text(encoded)
	}
	t.merged.encode(&e)
	return split(e.Data)
}
