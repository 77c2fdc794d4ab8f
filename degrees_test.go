package hark_test

import (
	"errors"
	"math"
	"testing"

	"github.com/hark/hark"
)

func TestTheLifeOfATerm(t *testing.T) {
	engine := newEngine(t)
	wantDelete := func(wantFound bool, wantErr error) {
		t.Helper()
		if found, err := engine.DeleteTerm("big"); found != wantFound || !errors.Is(err, wantErr) {
			t.Errorf("DeleteTerm gives %v, %v, want %v, %v", found, err, wantFound, wantErr)
		}
	}
	wantDelete(false, nil)
	setTerm(t, engine, "big", "rising(0, 10)")
	subscribe(t, engine, "a", "x IS big")
	subscribe(t, engine, "b", "x IS VERY big")
	engine.Compact()
	wantDelete(true, hark.ErrInUse)
	queryError(t, "rising(10, 0)", engine.SetTerm("big", "rising(10, 0)"))
	wantMatches(t, engine, `{"x":8}`, map[string]float64{"a": 0.8, "b": 0.64})

	setTerm(t, engine, "big", "table('XL': 0.9)")
	wantMatches(t, engine, `{"x":8}`, nil)
	wantMatches(t, engine, `{"x":"XL"}`, map[string]float64{"a": 0.9, "b": 0.81})

	engine.Unsubscribe("a")
	wantDelete(true, hark.ErrInUse)
	subscribe(t, engine, "b", "x = 1")
	queryError(t, "an unknown term", engine.Subscribe("c", "x IS big AND x IS small"))
	wantDelete(true, nil)
	wantDelete(false, nil)
	queryError(t, "a deleted term", engine.Subscribe("a", "x IS big"))
}

func TestTheDefaultCut(t *testing.T) {
	engine := newEngine(t, hark.WithMinDegree(0.8))
	subscribe(t, engine, "default", "x IS rising(0, 10)")
	subscribe(t, engine, "own", "x IS rising(0, 10) MIN DEGREE 0.5")
	engine.Compact()
	for _, cut := range []float64{-0.1, 1.1, math.NaN()} {
		if engine.SetMinDegree(cut) == nil {
			t.Errorf("the cut %v was accepted", cut)
		}
	}
	wantMatches(t, engine, `{"x":7}`, map[string]float64{"own": 0.7})
	wantMatches(t, engine, `{"x":8}`, map[string]float64{"own": 0.8, "default": 0.8})
	if err := engine.SetMinDegree(0); err != nil {
		t.Fatal(err)
	}
	wantMatches(t, engine, `{"x":1}`, map[string]float64{"default": 0.1})
	wantMatches(t, engine, `{"x":0}`, nil)
}
