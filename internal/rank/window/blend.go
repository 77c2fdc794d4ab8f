package window

// A Shift is how far the numbers of one stage are behind those of the stage that it is saved as a part of.
type Shift struct {
	Ordinal, Clock uint64
	// Axis is that of the window at hand: Clock, or the shift of its count.
	Axis uint64
}

// Position returns a position of the window at hand as it is saved.
func (s *Shift) Position(position uint64) uint64 {
	if position == Never {
		return Never
	}
	return position + s.Axis
}

// A Blend makes one of the copies that several stages have of an event. As each copy may
// have labels of its own, all windows must be encoded with it once before the time that counts.
type Blend struct {
	// Disagrees says that two stages did not get the same events in the same order.
	Disagrees bool

	byOrdinal map[uint64]*Kept
	united    map[*Kept]*Kept
}

func (b *Blend) unite(k *Kept, ordinal uint64) *Kept {
	if one := b.united[k]; one != nil {
		return one
	}
	if b.united == nil {
		b.byOrdinal, b.united = make(map[uint64]*Kept), make(map[*Kept]*Kept)
	}
	one := b.byOrdinal[ordinal]
	if one == nil {
		one = &Kept{Event: k.Event, Ordinal: ordinal}
		b.byOrdinal[ordinal] = one
	}
	b.united[k], b.Disagrees = one, b.Disagrees || one.Seq != k.Seq
	if k.labels != nil {
		for _, l := range k.labels.keys {
			one.SetKey(l.name, l.key)
		}
		for subscription, bindings := range k.labels.bindings {
			one.SetBindings(subscription, bindings)
		}
	}
	return one
}
