package eval

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/hark/hark/internal/fuzzy"
	"github.com/hark/hark/internal/lang"
)

// MaxTerms is the greatest number of terms in a catalog.
const MaxTerms = 10_000

// ErrTermInUse is the error for deleting a term that some query uses.
var ErrTermInUse = errors.New("a term that subscriptions use cannot be deleted")

// terms are the named shapes. Code holds a term's id, so a change needs no
// more than a new list.
type terms struct {
	list *termList
	uses []int
	free []uint32
}

// A termList is immutable. It is nil before the first term.
type termList struct {
	ids    map[string]uint32
	shapes []*fuzzy.Shape
}

func (l *termList) find(name string) (id uint32, found bool) {
	if l != nil {
		id, found = l.ids[name]
	}
	return id, found
}

// SetTerm defines or changes a term.
func (c *Catalog) SetTerm(name string, shape fuzzy.Shape) error {
	t, list := &c.terms, &termList{ids: map[string]uint32{}}
	if t.list != nil {
		list = &termList{t.list.ids, slices.Clone(t.list.shapes)}
	}
	id, found := list.find(name)
	if !found {
		if len(list.ids) == MaxTerms {
			return fmt.Errorf("there can be at most %d terms", MaxTerms)
		}
		if len(t.free) == 0 {
			t.free, t.uses, list.shapes = append(t.free, uint32(len(t.uses))), append(t.uses, 0), append(list.shapes, nil)
		}
		id, t.free, list.ids = t.free[len(t.free)-1], t.free[:len(t.free)-1], maps.Clone(list.ids)
		list.ids[name] = id
	}
	list.shapes[id], t.list = &shape, list
	return nil
}

// DeleteTerm deletes a term that is not in use, and reports whether there was one.
func (c *Catalog) DeleteTerm(name string) (bool, error) {
	t := &c.terms
	id, found := t.list.find(name)
	if !found {
		return false, nil
	}
	if t.uses[id] > 0 {
		return true, ErrTermInUse
	}
	t.list, t.free = &termList{maps.Clone(t.list.ids), t.list.shapes}, append(t.free, id)
	delete(t.list.ids, name)
	return true, nil
}

// CheckTerms returns a *lang.Diagnostic if the query, whose source is given, uses an unknown term.
func (c *Catalog) CheckTerms(source string, query *lang.Query) error {
	for _, use := range query.Terms {
		if _, found := c.terms.list.find(use.Name); !found {
			var known []string
			if c.terms.list != nil {
				known = slices.Sorted(maps.Keys(c.terms.list.ids))
			}
			return use.Unknown(source, known)
		}
	}
	return nil
}
