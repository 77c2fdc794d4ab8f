package builtin

import (
	"math"
	"strings"
	"testing"
)

func TestEveryFunctionIsFoundInAnyCase(t *testing.T) {
	for want, name := range Names() {
		if got, found := Find(strings.ToUpper(name)); name == "" || !found || got != ID(want) {
			t.Errorf("%q: got %d, %t; want %d", name, got, found, want)
		}
	}
	for _, name := range []string{"abs(", "ſqrt"} {
		if id, found := Find(name); found {
			t.Errorf("%q is taken for %s", name, id.Name())
		}
	}
}

func TestResults(t *testing.T) {
	for i, c := range [][2]float64{
		{Functions[Round].Unary(2.5), 3}, {Functions[Round].Unary(-2.5), -3}, {Functions[Floor].Unary(-0.5), -1}, {Functions[Ceil].Unary(0.5), 1},
		{Functions[Pow].Binary(2, 10), 1024}, {Functions[Least].Binary(2, 10), 2}, {Functions[Greatest].Binary(2, 10), 10},
		{Operate(-7, '%', 3), -1}, {Operate(7.5, '%', -3), 1.5}, {Operate(7, '/', 2), 3.5}, {Operate(7, '-', 2), 5},
	} {
		if c[0] != c[1] {
			t.Errorf("case %d: got %v, want %v", i, c[0], c[1])
		}
	}
	for i, f := range []float64{Operate(1, '/', 0), Operate(1, '%', 0), Operate(math.MaxFloat64, '*', -2), Functions[Sqrt].Unary(-1), Functions[Ln].Unary(0)} {
		if Finite(f) {
			t.Errorf("case %d: %v counts as finite", i, f)
		}
	}
}
