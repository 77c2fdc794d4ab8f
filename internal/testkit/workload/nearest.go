package workload

var axes = []string{"a", "b", "c", "d"}

// nearest ranks uniform points by their distance from each subscription's own.
type nearest struct{}

func (nearest) query(s source) Query {
	point := make([]float64, len(axes))
	for i := range point {
		point[i] = rounded(s.Fraction(), 6)
	}
	return Query{Nearest: &Nearest{Count: 9, Window: 40_000, Fields: axes, Point: point}}
}

func (nearest) event(s source) Event {
	var point object
	for _, axis := range axes {
		point = point.decimal(axis, s.Fraction(), 6)
	}
	return Event{Topic: defaultTopic, Data: point.closed()}
}
