package experiment

import "github.com/hark/hark/internal/gen/draw"

// Points draws the made-up points of the experiments on ranking, in the unit cube.
type Points struct {
	dimensions int
	clouds     draw.Clusters
}

// NewPoints places the ten Gaussian clouds of clustered data.
func NewPoints(random draw.Source, dimensions int) Points {
	return Points{dimensions, draw.NewClusters(random, 10, dimensions)}
}

// Append appends the coordinates of a point, which is from one of the clouds or else uniform.
func (p Points) Append(coordinates []float64, random draw.Source, isClustered bool) []float64 {
	if isClustered {
		const deviation = 0.05
		return p.clouds.AppendPoint(coordinates, random, deviation)
	}
	for range p.dimensions {
		coordinates = append(coordinates, random.Fraction())
	}
	return coordinates
}
