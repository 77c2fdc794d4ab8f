package eval

import (
	"slices"

	"github.com/hark/hark/internal/event"
	"github.com/hark/hark/internal/geo"
	"github.com/hark/hark/internal/value"
	"github.com/hark/hark/internal/words"
)

// A derivation is what has been made of one field of the event, so that many
// subscriptions do not each split its text or decode its point.
type derivation struct {
	serial                                     uint64
	hasWords, hasPoint, hasVector, hasArgument bool
	// isText and isPoint say whether the field could be read so.
	isText, isPoint bool
	words           words.List
	// phrases counts those that have been looked for among the words.
	phrases int
	point   geo.Point
	// vector is empty if the field is none.
	vector   []float64
	argument uint32
	// values is set only for a field in a long result.
	values []value.Value
}

func (d *derivation) start(serial uint64) *derivation {
	d.serial, d.hasWords, d.hasPoint, d.hasVector, d.hasArgument = serial, false, false, false, false
	return d
}

func (e *Evaluator) derivation(field event.Field) *derivation {
	if field >= inResult {
		return e.resultDerivation(field)
	}
	if e.scope != event.Whole {
		return e.inElement.start(e.serial)
	}
	if missing := int(field) + 1 - len(e.derivations); missing > 0 {
		e.derivations = append(e.derivations, make([]*derivation, missing)...)
	}
	if e.derivations[field] == nil {
		e.derivations[field] = new(derivation)
	}
	d := e.derivations[field]
	if d.serial != e.serial {
		d.start(e.serial)
	}
	return d
}

// Words returns the words of all of a field's values.
func (e *Evaluator) Words(field event.Field) *words.List { return &e.withWords(field).words }

func (e *Evaluator) withWords(field event.Field) *derivation {
	d := e.derivation(field)
	if !d.hasWords {
		d.words.Reset()
		d.hasWords, d.isText, d.phrases = true, false, 0
		values := e.values(field)
		for i := range values {
			if values[i].Readable(value.AsText) {
				d.words.Add(values[i].Text)
				d.isText = true
			}
		}
	}
	return d
}

func (e *Evaluator) contains(code Code) outcome {
	subject := code.Chunk()
	if subject[0] == opField {
		d := e.withWords(fieldOf(subject))
		if d.phrases++; d.phrases == readsBeforeIndexing && d.words.Len() >= longText/8 && !e.Plain {
			d.words.Index()
		}
		if d.words.Contains(words.Phrase(code)) {
			return passed
		}
		return e.nonePassed(fieldOf(subject), d.isText)
	}
	defer e.dropText(len(e.text))
	v, ok := e.single(subject, value.AsText)
	if !ok {
		return unknown
	}
	list := &e.inElement.words
	list.Reset()
	list.Add(v.Text)
	return outcomeOf(list.Contains(words.Phrase(code)))
}

// onlyRaw returns the JSON at a field, if its path ends in exactly one place.
func (e *Evaluator) onlyRaw(field event.Field) (raw []byte) {
	field, scope := e.locate(field)
	if e.raw = e.Document.AppendRaw(e.raw[:0], field, scope); len(e.raw) == 1 {
		raw = e.raw[0]
	}
	clear(e.raw)
	return raw
}

func (e *Evaluator) fieldPoint(field event.Field) (geo.Point, bool) {
	d := e.derivation(field)
	if !d.hasPoint {
		d.hasPoint, d.isPoint = true, false
		if raw := e.onlyRaw(field); raw != nil {
			d.point, d.isPoint = geo.PointOfJSON(raw)
		}
	}
	return d.point, d.isPoint
}

// fieldVector returns the numbers of a flat array, or nothing.
func (e *Evaluator) fieldVector(field event.Field) []float64 {
	d := e.derivation(field)
	if d.hasVector {
		return d.vector
	}
	d.hasVector, d.vector = true, d.vector[:0]
	if raw := e.onlyRaw(field); raw == nil || raw[0] != '[' || slices.Contains(raw[1:], '[') || e.Document.HasNull(e.locate(field)) {
		return nil
	}
	values := e.values(field)
	for i := range values {
		n, ok := values[i].Read(value.AsNumber)
		if !ok {
			d.vector = d.vector[:0]
			break
		}
		d.vector = append(d.vector, n.Float)
	}
	return d.vector
}
