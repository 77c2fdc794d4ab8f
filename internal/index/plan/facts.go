package plan

import (
	"math"
	"math/bits"

	"github.com/hark/hark/internal/eval"
	"github.com/hark/hark/internal/event"
	"github.com/hark/hark/internal/fuzzy"
	"github.com/hark/hark/internal/value"
)

// Facts are the keys and numbers of one event. They are reused from one event
// to the next, by one goroutine at a time; the zero value is ready.
type Facts struct {
	// Keys lists each key that the event has, once.
	Keys []Key
	// signature sums up Keys, for a Sieve.
	signature uint64

	view      *View
	evaluator *eval.Evaluator
	has       []uint64
	patterns  []Key
	lookups   []lookup
	// text holds the texts of keys that the event does not spell itself.
	text []byte
	// values are those of the column valuesOf, unless that is 0.
	values   []fuzzy.Interval
	valuesOf Column
}

// A lookup is a key whose memory is on its way.
type lookup struct {
	hash  uint64
	space uint32
	text  []byte
}

const maxLookups = 32

// Start begins an event with the key Always. The evaluator must load it before AddFields.
func (f *Facts) Start(view *View, evaluator *eval.Evaluator) {
	for _, key := range f.Keys {
		f.has[key/64] = 0
	}
	if needed := view.keys.Capacity()/64 + 1; len(f.has) < needed {
		f.has = make([]uint64, needed)
	}
	f.view, f.evaluator, f.Keys, f.signature, f.valuesOf = view, evaluator, f.Keys[:0], 0, 0
	f.add(Always)
}

// Has reports whether the event has a key.
func (f *Facts) Has(key Key) bool { return int(key/64) < len(f.has) && f.has[key/64]>>(key%64)&1 != 0 }

func (f *Facts) add(key Key) {
	if word := &f.has[key/64]; *word>>(key%64)&1 == 0 {
		*word |= 1 << (key % 64)
		f.Keys = append(f.Keys, key)
		f.signature |= signatureOf(key)
	}
}

// look adds a key, if a plan uses it, by the next call of settle.
func (f *Facts) look(space uint32, text []byte) {
	if len(f.lookups) == maxLookups {
		f.settle()
	}
	f.lookups = append(f.lookups, lookup{f.view.keys.Begin(space, text), space, text})
}

func (f *Facts) settle() {
	keys := f.view.keys
	for i := range f.lookups {
		keys.Continue(f.lookups[i].hash)
	}
	for i := range f.lookups {
		l := &f.lookups[i]
		if key := keys.Finish(l.hash, l.space, l.text); key != 0 {
			f.add(key)
		}
		l.text = nil
	}
	f.lookups = f.lookups[:0]
}

// AddFields adds the keys of the event's fields, and of what is computed from them.
func (f *Facts) AddFields() {
	for _, field := range f.evaluator.Document.Present() {
		if int(field) >= len(f.view.probes) {
			continue
		}
		if probes := f.view.probes[field].Load(); probes != nil {
			for _, p := range *probes {
				switch space, kind := fieldSpace(field, p.probe), p.probe.kind(); {
				case kind == wordKey || kind == wordPrefixKey:
					list := f.evaluator.Words(field)
					for i := range list.Len() {
						f.addText(space, p, list.Word(i))
					}
				case kind < readableKey:
					f.addValues(field, space, p)
				case f.holds(field, p.probe):
					f.look(space, nil)
				}
			}
		}
	}
	f.addComputed()
	f.settle()
	f.text = f.text[:0]
}

// holds tells whether the event has a key that is about a field as a whole.
func (f *Facts) holds(field event.Field, p probe) bool {
	document := &f.evaluator.Document
	switch p {
	case existsKey:
		return document.Exists(field, event.Whole)
	case valueKey:
		return len(document.Values(field, event.Whole)) > 0
	case nullKey:
		return document.HasNull(field, event.Whole)
	case ownEmptyKey:
		return document.Empties(field, event.Whole)&event.OwnEmpty != 0
	case nestedEmptyKey:
		return document.Empties(field, event.Whole)&event.NestedEmpty != 0
	}
	values := document.Values(field, event.Whole)
	for i := range values {
		if values[i].Readable(p.form()) {
			return true
		}
	}
	return document.Empties(field, event.Whole) != 0
}

func (f *Facts) addValues(field event.Field, space uint32, p fieldProbe) {
	values := f.evaluator.Document.Values(field, event.Whole)
	for i := range values {
		if text, ok := f.keyText(&values[i], p.probe.form()); ok {
			f.addText(space, p, text)
		}
	}
}

func (f *Facts) addText(space uint32, p fieldProbe, text []byte) {
	kind := p.probe.kind()
	if kind <= wordKey {
		f.look(space, text)
		return
	}
	for lengths := p.lengths & (2<<min(len(text), maxAffix) - 1); lengths != 0; lengths &= lengths - 1 {
		switch length := bits.TrailingZeros64(lengths); kind {
		case suffixKey:
			f.look(space, text[len(text)-length:])
		case infixKey:
			for rest := text; len(rest) >= length; rest = rest[1:] {
				f.look(space, rest[:length])
			}
		default:
			f.look(space, text[:length])
		}
	}
}

func (f *Facts) keyText(v *value.Value, form form) ([]byte, bool) {
	start := len(f.text)
	switch {
	case !form.IsText():
		n, ok := v.Read(form)
		f.text = appendNumberKey(f.text, n)
		return f.text[start:], ok
	case form < foldedForm:
		return v.Text, v.Readable(form)
	case !v.Readable(value.AsText), v.Kind != value.KindText && (form == strictFoldedForm || form == addressForm):
		return nil, false
	case form == addressForm:
		address, ok := value.ParseAddress(v.Text)
		f.text = appendAddress(f.text, address)
		return f.text[start:], ok
	}
	f.text = value.AppendFolded(f.text, v.Text)
	return f.text[start:], true
}

// Reach returns how far the event reaches in a column, if at all. A bound up to
// surely passes; one above perhaps fails; between them the evaluator decides.
func (f *Facts) Reach(column Column) (surely, perhaps float64, ok bool) {
	var low, high float64
	switch column.reading() {
	case sharedDegree:
		low, ok = f.evaluator.SharedDegree(column.source(), column&negatedTest != 0), true
		high = low
	case sharedNumber:
		low, high, ok = f.evaluator.SharedNumber(column.source())
	case elementNumber:
		low, high = math.Inf(1), math.Inf(-1)
		for _, v := range f.Values(column) {
			low, high, ok = min(low, v.Low), max(high, v.High), true
		}
	case latitude, longitude:
		low, high, ok = f.place(column)
	default:
		low, high, ok = f.hull(column.source(), column.reading())
		if !ok && column&negatedTest != 0 && f.evaluator.Document.MeetsEmptyArray(column.source(), event.Whole) {
			return math.Inf(1), math.Inf(1), true
		}
	}
	if column&upperEnd != 0 {
		return -high, -low, ok
	}
	return low, high, ok
}

// hull returns an interval that holds every readable value of a field.
func (f *Facts) hull(field event.Field, reading value.Reading) (low, high float64, ok bool) {
	values := f.evaluator.Document.Values(field, event.Whole)
	if len(values) == 1 && !reading.IsText() {
		n, ok := values[0].Read(reading)
		return n.Floor(), n.Ceil(), ok
	}
	low, high = math.Inf(1), math.Inf(-1)
	for i := range values {
		if v, read := intervalOf(&values[i], reading); read {
			low, high, ok = min(low, v.Low), max(high, v.High), true
		}
	}
	return low, high, ok
}

// intervalOf returns the floats next to a value.
func intervalOf(v *value.Value, reading value.Reading) (fuzzy.Interval, bool) {
	if reading.IsText() {
		order := textOrder(v.Text)
		return fuzzy.Interval{Low: below(order), High: above(order)}, v.Readable(reading)
	}
	n, ok := v.Read(reading)
	return fuzzy.Interval{Low: n.Floor(), High: n.Ceil()}, ok
}

// Values returns an interval around each of the event's numbers in a column, until the
// next call. It returns none for a column that cannot have several.
func (f *Facts) Values(column Column) []fuzzy.Interval {
	if column |= upperEnd; f.valuesOf == column {
		return f.values
	}
	f.values, f.valuesOf = f.values[:0], column
	if column.reading() == elementNumber {
		f.values = f.evaluator.AppendEach(f.values, column.source())
	} else if !column.IsComputed() {
		values := f.evaluator.Document.Values(column.source(), event.Whole)
		for i := range values {
			if v, ok := intervalOf(&values[i], column.reading()); ok {
				f.values = append(f.values, v)
			}
		}
	}
	return f.values
}
