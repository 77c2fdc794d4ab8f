package main

import (
	"bytes"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"math/rand/v2"
)

// A kind of thing is drawn as a rectangle of its own colour and size.
type kind struct {
	colour        color.RGBA
	width, height int
}

var (
	person     = kind{color.RGBA{250, 200, 150, 255}, 2, 3}
	car        = kind{color.RGBA{210, 40, 40, 255}, 5, 2}
	policeCar  = kind{color.RGBA{40, 80, 250, 255}, 5, 2}
	tourBoat   = kind{color.RGBA{255, 255, 255, 255}, 6, 3}
	coastGuard = kind{color.RGBA{255, 130, 0, 255}, 4, 2}

	road  = color.RGBA{70, 70, 70, 255}
	water = color.RGBA{20, 90, 120, 255}
)

type camera struct {
	Name     string  `json:"camera"`
	District string  `json:"district"`
	Lat      float64 `json:"lat"`
	Lon      float64 `json:"lon"`
	overSea  bool
}

// The cameras are made up. Two look at the water off Liberty Island, 400 m and 3 km from the statue.
var cameras = []camera{
	{"square", "midtown", 40.7580, -73.9855, false},
	{"station", "midtown", 40.7527, -73.9772, false},
	{"bridge", "downtown", 40.7115, -74.0035, false},
	{"island", "harbour", 40.6915, -74.0410, true},
	{"ferry", "harbour", 40.7005, -74.0130, true},
}

// A scene is what one frame shows. The two cars of a crash are not among its cars.
type scene struct {
	camera
	people, cars, policeCars, tourBoats, coastGuards int
	crash                                            bool
	layout                                           uint64
}

func scenes(seed uint64, count int) (all []scene) {
	random := rand.New(rand.NewPCG(seed, 0))
	for i := range count {
		s := scene{camera: cameras[i%len(cameras)], layout: random.Uint64()}
		if s.overSea {
			s.tourBoats, s.coastGuards = random.IntN(7), random.IntN(4)
		} else {
			s.people, s.cars, s.policeCars, s.crash = random.IntN(65), random.IntN(40), random.IntN(4), random.IntN(10) == 0
		}
		all = append(all, s)
	}
	return all
}

// draw returns a PNG of 128 by 96 pixels. Each thing gets a cell of a grid, so only crashed cars touch.
func (s scene) draw() ([]byte, error) {
	const columns, rows, cell = 16, 12, 8
	frame := image.NewRGBA(image.Rect(0, 0, columns*cell, rows*cell))
	paint := func(area image.Rectangle, colour color.RGBA) {
		draw.Draw(frame, area, image.NewUniform(colour), image.Point{}, draw.Src)
	}
	if paint(frame.Bounds(), road); s.overSea {
		paint(frame.Bounds(), water)
	}

	random := rand.New(rand.NewPCG(s.layout, 0))
	free := random.Perm(columns * rows)
	place := func(k kind, count int) {
		for _, at := range free[:count] {
			x, y := at%columns*cell+random.IntN(cell-k.width), at/columns*cell+random.IntN(cell-k.height)
			paint(image.Rect(x, y, x+k.width, y+k.height), k.colour)
		}
		free = free[count:]
	}
	place(person, s.people)
	place(car, s.cars)
	place(policeCar, s.policeCars)
	place(tourBoat, s.tourBoats)
	place(coastGuard, s.coastGuards)
	if s.crash {
		place(kind{car.colour, car.width, 2 * car.height}, 1)
	}

	var file bytes.Buffer
	err := png.Encode(&file, frame)
	return file.Bytes(), err
}
