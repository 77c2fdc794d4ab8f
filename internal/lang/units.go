package lang

import "time"

var metresIn = map[string]float64{"m": 1, "km": 1000, "mi": 1609.344, "ft": 0.3048}

var durationOf = map[string]time.Duration{
	"ms": time.Millisecond, "s": time.Second, "m": time.Minute, "h": time.Hour, "d": 24 * time.Hour, "w": 7 * 24 * time.Hour,
}

func isUnit(suffix string) bool { return metresIn[suffix] != 0 || durationOf[suffix] != 0 }
