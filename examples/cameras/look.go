package main

import (
	"bytes"
	"image"
	"image/color"
	"image/png"
	"slices"
)

// functions stand where image models would.
var functions = map[string]func(sighting) any{
	"people":      func(s sighting) any { return s.count(person) },
	"police_cars": func(s sighting) any { return s.count(policeCar) },
	"boats": func(s sighting) any {
		return map[string]int{"tour": s.count(tourBoat), "coast_guard": s.count(coastGuard)}
	},
	// Congestion is a degree, which reaches 1 at 40 cars.
	"congestion": func(s sighting) any { return min(float64(s.count(car))/40, 1) },
	// A patch that is larger than one car is cars that have collided.
	"accident": func(s sighting) any {
		return slices.ContainsFunc(s[car.colour], func(area int) bool { return area > car.width*car.height })
	},
}

// A sighting has the area of each connected patch of a frame, by its colour.
type sighting map[color.RGBA][]int

func (s sighting) count(k kind) (things int) {
	for _, area := range s[k.colour] {
		things += area / (k.width * k.height)
	}
	return things
}

func look(file []byte) (sighting, error) {
	frame, err := png.Decode(bytes.NewReader(file))
	if err != nil {
		return nil, err
	}
	colourAt := func(p image.Point) color.RGBA { return color.RGBAModel.Convert(frame.At(p.X, p.Y)).(color.RGBA) }
	seen, visited, bounds := sighting{}, map[image.Point]bool{}, frame.Bounds()

	var fill func(image.Point, color.RGBA) int
	fill = func(p image.Point, colour color.RGBA) (area int) {
		if !p.In(bounds) || visited[p] || colourAt(p) != colour {
			return 0
		}
		visited[p] = true
		for _, step := range []image.Point{{1, 0}, {-1, 0}, {0, 1}, {0, -1}} {
			area += fill(p.Add(step), colour)
		}
		return area + 1
	}
	for y := range bounds.Dy() {
		for x := range bounds.Dx() {
			p := image.Pt(x, y)
			if colour := colourAt(p); colour != road && colour != water && !visited[p] {
				seen[colour] = append(seen[colour], fill(p, colour))
			}
		}
	}
	return seen, nil
}
