// Package planners has the orders of calls that the default planner is compared with: the two of
// Liu, Parthasarathy, Ranganathan and Yang, two plain ones, and a greedy one. To the naive and memo
// planners, which take one subscription at a time, a result counts only once that one has asked for it.
package planners

import "github.com/hark/hark/internal/costly/planner"

// Names lists the planners that New knows.
func Names() []string { return []string{"naive", "memo", "sequential", "suborder", "greedy"} }

// New returns a planner, or nil if its name is not among Names.
func New(name string) planner.Planner {
	switch name {
	case "naive":
		return new(naive)
	case "memo":
		return new(memo)
	case "sequential":
		return new(sequential)
	case "suborder":
		return new(subOrder)
	case "greedy":
		return new(greedy)
	}
	return nil
}
