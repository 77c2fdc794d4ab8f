package formula

// A Scope is the names that formulas can use. It grows as a script is read.
type Scope struct {
	tables *Tables
	names  map[string]Formula
	slots  int
}

// NewScope returns one with only true, false, null and n.
func NewScope(tables *Tables) *Scope {
	return &Scope{tables: tables, names: map[string]Formula{
		"true": Constant(true), "false": Constant(false), "null": Constant(nil),
		"n": func(s *State) Value { return float64(s.Number) },
	}}
}

// Define gives a name a meaning for the formulas that are read later.
func (c *Scope) Define(name string, meaning Formula) { c.names[name] = meaning }

// Remember returns a formula that does as the given one, and keeps its value under a name.
func (c *Scope) Remember(name string, formula Formula) Formula {
	slot := c.slots
	c.slots++
	c.Define(name, func(s *State) Value { return s.Slots[slot] })
	return func(s *State) Value {
		s.Slots[slot] = formula(s)
		return s.Slots[slot]
	}
}

// Slots is how many a State needs.
func (c *Scope) Slots() int { return c.slots }
