package subscriptions

import (
	"fmt"
	"maps"
	"slices"

	"github.com/hark/hark/internal/lang"
)

func (r *reader) defineTerm(statement lang.Statement) error {
	if earlier, defined := r.terms[statement.ID]; defined && !r.AllowsRepeats {
		return fmt.Errorf("the term %s is already defined at %s:%d", statement.ID, earlier.source.Name, earlier.line)
	}
	r.terms[statement.ID] = place{r.source, statement.Line}
	r.Term(statement.ID, statement.Text)
	return nil
}

func (r *reader) isUnknown(use lang.TermUse) bool { return r.terms[use.Name].source == nil }

func (r *reader) knowsTerms(query *lang.Query) bool {
	return !slices.ContainsFunc(query.Terms, r.isUnknown)
}

// finishWaiting reports an unknown term only where it is first used: one missing
// definition is one mistake, however many subscriptions it fails.
func (r *reader) finishWaiting() {
	known, reported := slices.Sorted(maps.Keys(r.terms)), make(map[string]bool)
	for _, d := range r.waiting {
		if r.knowsTerms(d.Query) {
			r.Subscription(d.Subscription)
		}
		for _, use := range d.Query.Terms {
			if r.isUnknown(use) && !reported[use.Name] {
				reported[use.Name] = true
				r.Problem(Problem{Source: d.Source, Diagnostic: d.inSource(*use.Unknown(d.parsed, known))})
			}
		}
	}
}
