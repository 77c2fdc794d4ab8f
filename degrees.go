package hark

import (
	"fmt"

	"github.com/hark/hark/internal/eval"
	"github.com/hark/hark/internal/lang"
)

// ErrTermInUse is the error for deleting a term that a subscription uses.
var ErrTermInUse = eval.ErrTermInUse

// SetTerm defines or changes a term, as in SetTerm("close", "falling(1km, 5km)").
// Every subscription that uses it follows from the next event on, however many
// there are. A mistake in the shape gives a *QueryError.
func (e *Engine) SetTerm(name, shape string) error {
	name, parsed, err := lang.ParseTerm(name, shape)
	if err != nil {
		return queryError(err)
	}
	return e.index.SetTerm(name, parsed)
}

// DeleteTerm deletes a term, and reports whether there was one. A term that a
// subscription uses stays, and gives ErrTermInUse.
func (e *Engine) DeleteTerm(name string) (found bool, err error) {
	return e.index.DeleteTerm(lang.Normalized(name))
}

// SetMinDegree changes the degree that an event must reach where a query has no
// MIN DEGREE, for all subscriptions at once, by the time that it returns.
// Lowering it takes about as long as subscribing the vague ones did; events and
// other changes go on meanwhile.
func (e *Engine) SetMinDegree(degree float64) error {
	if err := checkDegree(degree); err != nil {
		return err
	}
	e.index.SetMinDegree(degree)
	return nil
}

func checkDegree(degree float64) error {
	if degree >= 0 && degree <= 1 {
		return nil
	}
	return fmt.Errorf("a degree is from 0 to 1, not %v", degree)
}
