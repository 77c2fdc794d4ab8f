package shared

// lowerBound returns a cost below which not even hindsight can decide an event. All predicates of
// the matched subscriptions must be evaluated, and a false one of each other subscription.
func (w *workload) lowerBound(holds []bool) float64 {
	var (
		forced float64
		paid   = make([]bool, w.Predicates)
		rest   = cover{costs: make([]float64, w.Predicates)}
		failed []int32
	)
	for p, cost := range w.costs {
		rest.costs[p] = inUnits(cost)
	}
	for _, conjunction := range w.conjunctions {
		start := len(failed)
		for _, p := range conjunction {
			if !holds[p] {
				failed = append(failed, p)
			}
		}
		if len(failed) > start {
			rest.rows = append(rest.rows, failed[start:])
			continue
		}
		for _, p := range conjunction {
			if !paid[p] {
				paid[p], forced = true, forced+rest.costs[p]
			}
		}
	}
	return forced + rest.bound()
}

// A cover asks for the cheapest columns that include one of each row.
type cover struct {
	rows  [][]int32
	costs []float64 // by column
}

// bound is the Lagrangian bound. Give each row any price from 0 up: no cover costs less than the
// sum of the prices, less what the rows of each column offer beyond its cost. So the bound holds
// whatever the prices, and the search for good ones only tightens it. The search is the method of
// multipliers, a row at a time, which needs far fewer rounds than subgradients when a few columns
// are in most rows.
func (c cover) bound() (best float64) {
	const rounds, stiffness = 40, 1.0
	prices := make([]float64, len(c.rows))
	// A column's load is what its rows offer, as a part of its cost. It is chosen by degrees.
	type column struct{ load, chosen, perCost float64 }
	columns := make([]column, len(c.costs))
	for i, cost := range c.costs {
		columns[i].perCost = 1 / cost
	}
	choice := func(c *column) float64 { return max(0, c.chosen+stiffness*(c.load-1)) }
	for range rounds {
		var bound float64
		for i, row := range c.rows {
			lack, slope := 1.0, 0.0
			for _, at := range row {
				lack, slope = lack-choice(&columns[at]), slope+stiffness*columns[at].perCost
			}
			if rise := max(lack/slope, -prices[i]); rise != 0 {
				prices[i] += rise
				for _, at := range row {
					columns[at].load += rise * columns[at].perCost
				}
			}
			bound += prices[i]
		}
		for i, cost := range c.costs {
			bound -= cost * max(0, columns[i].load-1)
			columns[i].chosen = choice(&columns[i])
		}
		best = max(best, bound)
	}
	return best
}
