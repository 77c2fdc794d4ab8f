package plan

import (
	"slices"

	"github.com/hark/hark/internal/eval"
	"github.com/hark/hark/internal/lang"
	"github.com/hark/hark/internal/value"
)

// A source is what keys come from: a field, or computedSource above the shared id
// of an expression such as lower(name).
type source = uint32

const computedSource source = 1 << 22

func isComputed(space uint32) bool { return space < topicSpaces && space>>8&computedSource != 0 }

// Every event works out every computed source, so there are only so many. Tests
// on further expressions are left to the evaluator.
const maxComputed = 128

// computedProbes are the probes of one computed source.
type computedProbes struct {
	id     eval.SharedID
	probes []fieldProbe
}

func (p *Planner) sourceOf(subject lang.Expression) (source, bool) {
	if field, ok := subject.(*lang.Field); ok {
		return field.ID, true
	}
	if p.inElement {
		return 0, false
	}
	id := p.share(subject)
	if p.computedKeys[id] == 0 && !slices.Contains(p.newComputed, id) {
		if id >= computedSource || len(p.computed)+len(p.newComputed) >= maxComputed {
			return 0, false
		}
		p.newComputed = append(p.newComputed, id)
	}
	return computedSource | id, true
}

// addComputedKey counts a new key of a computed source. Views share the list, so it is copied.
func (p *Planner) addComputedKey(id eval.SharedID, wanted probe, length int) {
	at := slices.IndexFunc(p.computed, func(c computedProbes) bool { return c.id == id })
	if p.computedKeys[id]++; at < 0 {
		at, p.computed = len(p.computed), append(slices.Clip(p.computed), computedProbes{id: id})
	}
	if probes, changed := withProbe(p.computed[at].probes, wanted, length); changed {
		p.computed = slices.Clone(p.computed)
		p.computed[at].probes = probes
	}
}

// dropComputedKey forgets a source with its last key, before its shared id can be given out again.
func (p *Planner) dropComputedKey(id eval.SharedID) {
	if p.computedKeys[id]--; p.computedKeys[id] == 0 {
		delete(p.computedKeys, id)
		p.computed = slices.DeleteFunc(slices.Clone(p.computed), func(c computedProbes) bool { return c.id == id })
	}
}

func (f *Facts) addComputed() {
	for _, c := range f.view.computed {
		for _, p := range c.probes {
			space, form := fieldSpace(computedSource|c.id, p.probe), p.probe.form()
			reading := form
			if form >= foldedForm {
				reading = value.AsText
			}
			v, ok := f.evaluator.SharedValue(c.id, reading)
			switch start := len(f.text); {
			case !ok:
			case p.probe.kind() == readableKey:
				f.look(space, nil)
			case !form.IsText():
				// The value has been read already.
				f.text = appendNumberKey(f.text, v.Number)
				f.look(space, f.text[start:])
			default:
				text, _ := f.keyText(&v, form)
				f.addText(space, p, text)
			}
		}
	}
}
