package eval

import (
	"maps"
	"slices"
)

// A roster numbers named things that can change while Code refers to them. Code
// holds the number, so a change needs no more than a new list.
type roster[T any] struct {
	list *rosterList[T]
	uses []int
	free []uint32
}

// A rosterList is immutable. It is nil before the first item.
type rosterList[T any] struct {
	ids   map[string]uint32
	items []T
}

func (l *rosterList[T]) find(name string) (id uint32, found bool) {
	if l != nil {
		id, found = l.ids[name]
	}
	return id, found
}

func (l *rosterList[T]) names() []string {
	if l == nil {
		return nil
	}
	return slices.Sorted(maps.Keys(l.ids))
}

// borrow returns a roster of the same items, whose uses count apart.
func borrow[T any](list *rosterList[T]) roster[T] {
	if list == nil {
		return roster[T]{}
	}
	return roster[T]{list: list, uses: make([]int, len(list.items))}
}

// set adds or changes an item, and returns false if there are limit others.
func (r *roster[T]) set(name string, item T, limit int) bool {
	list := &rosterList[T]{ids: map[string]uint32{}}
	if r.list != nil {
		list = &rosterList[T]{r.list.ids, slices.Clone(r.list.items)}
	}
	id, found := list.find(name)
	if !found {
		if len(list.ids) == limit {
			return false
		}
		if len(r.free) == 0 {
			r.free, r.uses, list.items = append(r.free, uint32(len(r.uses))), append(r.uses, 0), append(list.items, item)
		}
		id, r.free, list.ids = r.free[len(r.free)-1], r.free[:len(r.free)-1], maps.Clone(list.ids)
		list.ids[name] = id
	}
	list.items[id], r.list = item, list
	return true
}

// remove deletes an item unless it is in use.
func (r *roster[T]) remove(name string) (found, inUse bool) {
	id, found := r.list.find(name)
	if !found || r.uses[id] > 0 {
		return found, found
	}
	r.list, r.free = &rosterList[T]{maps.Clone(r.list.ids), r.list.items}, append(r.free, id)
	delete(r.list.ids, name)
	return true, false
}

// use counts a use of an item that has been checked to exist.
func (r *roster[T]) use(name string) uint32 {
	id, found := r.list.find(name)
	if !found {
		panic("eval: the name " + name + " was not checked")
	}
	r.uses[id]++
	return id
}
