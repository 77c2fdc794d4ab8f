package geo

import (
	"math"
	"slices"
)

// A Box is a range of latitudes and longitudes, ends included. It never wraps:
// West is at most East.
type Box struct{ South, North, West, East float64 }

const maxBoxes = 4

// Around appends one or two boxes that cover every valid point whose Distance
// from a valid centre is at most metres.
func Around(centre Point, metres float64, into []Box) []Box {
	// The margins dwarf the rounding of Distance, except near the antipode.
	angle := max(metres, 0)/EarthRadius*(1+1e-9) + 1e-12
	if angle > math.Pi-1e-3 {
		return append(into, Box{-90, 90, -180, 180})
	}
	box := Box{centre.Lat - angle/radians, centre.Lat + angle/radians, -180, 180}
	// Close to 1, the arc sine would magnify rounding.
	if sine := math.Sin(angle) / parallelRadius(centre.Lat); box.South > -90 && box.North < 90 && sine < 1-1e-6 {
		reach := math.Asin(sine) / radians
		box.West, box.East = centre.Lon-reach, centre.Lon+reach
	}
	return appendWrapped(into, box)
}

// appendWrapped cuts a box off at the poles and splits it at the date line. A
// box that only touches the date line is split too, as 180 and -180 are one place.
func appendWrapped(into []Box, box Box) []Box {
	south, north := max(box.South, -90), min(box.North, 90)
	switch {
	case box.East-box.West >= 360:
		return append(into, Box{south, north, -180, 180})
	case box.West <= -180:
		return append(into, Box{south, north, -180, box.East}, Box{south, north, box.West + 360, 180})
	case box.East >= 180:
		return append(into, Box{south, north, -180, box.East - 360}, Box{south, north, box.West, 180})
	}
	return append(into, Box{south, north, box.West, box.East})
}

func (b Box) area() float64 { return (b.North - b.South) * (b.East - b.West) }

func (b Box) joined(c Box) Box {
	return Box{min(b.South, c.South), max(b.North, c.North), min(b.West, c.West), max(b.East, c.East)}
}

// mergeBoxes joins the pairs that waste the least area, while that costs
// nothing or there are more than maxBoxes.
func mergeBoxes(boxes []Box) []Box {
	for len(boxes) > 1 {
		first, second, least := 0, 0, math.Inf(1)
		for j, b := range boxes {
			for i, a := range boxes[:j] {
				if waste := a.joined(b).area() - a.area() - b.area(); waste < least {
					first, second, least = i, j, waste
				}
			}
		}
		if least > 0 && len(boxes) <= maxBoxes {
			break
		}
		boxes[first] = boxes[first].joined(boxes[second])
		boxes = slices.Delete(boxes, second, second+1)
	}
	return boxes
}
