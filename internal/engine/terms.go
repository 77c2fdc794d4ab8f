package engine

import "github.com/hark/hark/internal/lang"

// SetTerm defines or changes a term. A mistake in the shape is a *lang.Diagnostic.
func (e *Engine) SetTerm(name, shape string) error {
	name, parsed, err := lang.ParseTerm(name, shape)
	if err != nil {
		return err
	}
	e.changes.Lock()
	defer e.changes.Unlock()
	if err = e.index.SetTerm(name, parsed); err == nil {
		e.terms[name] = shape
	}
	return err
}

// DeleteTerm deletes a term that is not in use, and reports whether there was one.
func (e *Engine) DeleteTerm(name string) (found bool, err error) {
	name = lang.Normalized(name)
	e.changes.Lock()
	defer e.changes.Unlock()
	if found, err = e.index.DeleteTerm(name); err == nil {
		delete(e.terms, name)
	}
	return found, err
}

// SetMinDegree changes the default cut.
func (e *Engine) SetMinDegree(degree float64) error {
	err := CheckDegree(degree)
	if err == nil {
		e.index.SetMinDegree(degree)
	}
	return err
}
