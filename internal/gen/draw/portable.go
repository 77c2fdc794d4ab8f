package draw

import (
	"math"

	"github.com/hark/hark/internal/geo"
)

// The functions here use only operations that IEEE 754 defines to the last bit. They are good to about 13 digits.

// Power raises a base to an exponent. Only a whole exponent takes a negative base.
func Power(base, exponent float64) float64 {
	const mostMultiplications = 64
	if exponent < 0 || exponent > mostMultiplications || exponent != math.Trunc(exponent) {
		if base < 0 && exponent == math.Trunc(exponent) {
			return float64(Power(-1, math.Abs(math.Mod(exponent, 2))) * Power(-base, exponent))
		}
		return exp(float64(exponent * log(base)))
	}
	product := 1.0
	for range int(exponent) {
		product = float64(product * base)
	}
	return product
}

func exp(x float64) float64 {
	const beyondRange = 1000
	if math.IsNaN(x) {
		return x
	}
	x = max(-beyondRange, min(x, beyondRange))
	doublings := math.Round(x / math.Ln2)
	rest, sum := x-float64(doublings*math.Ln2), 1.0
	for k := 14.0; k > 0; k-- {
		sum = 1 + float64(sum*rest/k)
	}
	return math.Ldexp(sum, int(doublings))
}

func log(x float64) float64 {
	if x <= 0 || math.IsInf(x, 1) || math.IsNaN(x) {
		return math.Log(x) // An infinity, or no number.
	}
	fraction, doublings := math.Frexp(x)
	if fraction < math.Sqrt2/2 {
		fraction, doublings = float64(2*fraction), doublings-1
	}
	ratio, sum := (fraction-1)/(fraction+1), 0.0
	for k := 21.0; k > 0; k -= 2 {
		sum = 1/k + float64(sum*ratio*ratio)
	}
	return float64(2*ratio*sum) + float64(float64(doublings)*math.Ln2)
}

// sine and cosine take an angle in whole turns.
func sine(turns float64) float64 {
	angle, sum := 2*math.Pi*(float64(turns)-math.Round(turns)), 1.0
	for k := 28.0; k > 0; k -= 2 {
		sum = 1 - float64(sum*angle*angle/(k*(k+1)))
	}
	return float64(angle * sum)
}

func cosine(turns float64) float64 { return sine(float64(turns) + 0.25) }

func arcSine(x float64) float64 {
	const halvings = 5
	for range halvings {
		x /= math.Sqrt(2 + float64(2*math.Sqrt(1-float64(x*x))))
	}
	sum := 1.0
	for k := 9.0; k > 0; k -= 2 {
		sum = 1 + float64(sum*x*x*k*k/((k+1)*(k+2)))
	}
	return float64((1 << halvings) * x * sum)
}

// Distance is geo.Distance with the same last digit on every machine.
func Distance(p, q geo.Point) float64 {
	north, east := sine((p.Lat-q.Lat)/720), sine((p.Lon-q.Lon)/720)
	haversine := float64(north*north) + float64(east*east*cosine(p.Lat/360)*cosine(q.Lat/360))
	return float64(2 * geo.EarthRadius * arcSine(math.Sqrt(max(0, min(haversine, 1)))))
}
