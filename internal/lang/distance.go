package lang

import (
	"github.com/hark/hark/internal/builtin"
	"github.com/hark/hark/internal/geo"
)

// DistanceToConstant takes apart an expression that is a distance to a fixed centre.
func DistanceToConstant(e Expression) (point Expression, centre geo.Point, ok bool) {
	if call, isCall := e.(*Call); isCall && call.Function == builtin.Distance {
		centre, ok = ConstantPoint(call.Arguments[1])
		point = call.Arguments[0]
	}
	return point, centre, ok
}
