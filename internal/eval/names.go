package eval

import (
	"errors"
	"fmt"
	"iter"

	"github.com/hark/hark/internal/costly/function"
	"github.com/hark/hark/internal/fuzzy"
	"github.com/hark/hark/internal/lang"
	"github.com/hark/hark/internal/pack"
)

// The greatest numbers of terms and of functions in a catalog.
const (
	MaxTerms     = 10_000
	MaxFunctions = 50_000
)

// The errors for deleting what some query uses.
var (
	ErrTermInUse     = errors.New("a term that subscriptions use cannot be deleted")
	ErrFunctionInUse = errors.New("subscriptions call this function, so it must stay, with its number of arguments")
)

// SetTerm defines or changes a term.
func (c *Catalog) SetTerm(name string, shape fuzzy.Shape) error {
	if !c.terms.set(name, &shape, MaxTerms) {
		return fmt.Errorf("there can be at most %d terms", MaxTerms)
	}
	return nil
}

// DeleteTerm deletes a term that is not in use, and reports whether there was one.
func (c *Catalog) DeleteTerm(name string) (bool, error) {
	found, inUse := c.terms.remove(name)
	if inUse {
		return true, ErrTermInUse
	}
	return found, nil
}

// SetFunction declares or changes a function.
func (c *Catalog) SetFunction(f *function.Function) error {
	if id, found := c.functions.list.find(f.Name()); found && c.functions.uses[id] > 0 {
		if arguments := f.Definition().Arguments; arguments >= 0 && arguments != c.functions.list.items[id].Definition().Arguments {
			return ErrFunctionInUse
		}
	}
	if !c.functions.set(f.Name(), f, MaxFunctions) {
		return fmt.Errorf("there can be at most %d functions", MaxFunctions)
	}
	return nil
}

// DeleteFunction is DeleteTerm for a function.
func (c *Catalog) DeleteFunction(name string) (bool, error) {
	found, inUse := c.functions.remove(name)
	if inUse {
		return true, ErrFunctionInUse
	}
	return found, nil
}

// CheckNames returns a *lang.Diagnostic if the query, whose source is given, uses
// a term or a function that the view lacks.
func (v *View) CheckNames(source string, query *lang.Query) error {
	for _, use := range query.Terms {
		if _, found := v.terms.find(use.Name); !found {
			return use.Unknown(source, v.terms.names())
		}
	}
	for _, use := range query.Calls {
		if err := use.Check(source, v.Declared()); err != nil {
			return err
		}
	}
	return nil
}

// MinDegree returns the default cut.
func (v *View) MinDegree() float64 { return v.minDegree }

// Function returns a function, or nil.
func (v *View) Function(name string) *function.Function {
	if id, found := v.functions.find(name); found {
		return v.functions.items[id]
	}
	return nil
}

// Functions yields every function, by name.
func (v *View) Functions() iter.Seq[*function.Function] {
	return func(yield func(*function.Function) bool) {
		for _, name := range v.functions.names() {
			if !yield(v.Function(name)) {
				return
			}
		}
	}
}

// Declared tells the parser of the functions. It is nil if there has been none.
func (v *View) Declared() lang.Declared {
	if v.functions == nil {
		return nil
	}
	return func(name string) (int, bool) {
		if f := v.Function(name); f != nil {
			return f.Definition().Arguments, true
		}
		return 0, false
	}
}

// Called lists the functions among a query's claims. With only those declared, its text
// parses as it did, even if a function has since taken the name of a built-in one.
func (v *View) Called(claims pack.Reader) (names []string) {
	for claims != "" && v.functions != nil {
		if kind, id, _ := readClaim(&claims); kind == functionClaim {
			names = append(names, v.functions.items[id].Name())
		}
	}
	return names
}
