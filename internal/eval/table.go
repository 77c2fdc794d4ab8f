package eval

// A table is a map that serves one event after another. The zero value is ready.
type table[Key comparable, Value any] struct {
	items map[Key]Value
	// most is the greatest size that items has had.
	most int
}

func (t *table[Key, Value]) put(key Key, value Value) {
	if t.items == nil {
		t.items = make(map[Key]Value)
	}
	t.items[key] = value
}

// empty drops a map that has become far too large, as clearing costs by its room.
func (t *table[Key, Value]) empty() {
	if t.most = max(t.most, len(t.items)); t.most > 16*len(t.items)+1024 {
		*t = table[Key, Value]{}
	}
	clear(t.items)
}
