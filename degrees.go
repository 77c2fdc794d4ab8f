package hark

// SetTerm defines or changes a term, as in SetTerm("close", "falling(1km, 5km)").
// Every subscription that uses it follows from the next event on, however many
// there are. A mistake in the shape gives a *QueryError.
func (e *Engine) SetTerm(name, shape string) error { return publicError(e.inner.SetTerm(name, shape)) }

// DeleteTerm deletes a term, and reports whether there was one. A term that a
// subscription uses stays, and gives ErrInUse.
func (e *Engine) DeleteTerm(name string) (found bool, err error) {
	found, err = e.inner.DeleteTerm(name)
	return found, publicError(err)
}

// SetMinDegree changes the degree that an event must reach where a query has no
// MIN DEGREE, for all subscriptions at once, by the time that it returns.
// Lowering it takes about as long as subscribing the vague ones did; events and
// other changes go on meanwhile.
func (e *Engine) SetMinDegree(degree float64) error { return e.inner.SetMinDegree(degree) }
