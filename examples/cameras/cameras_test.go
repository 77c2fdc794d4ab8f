package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

// matches says which subscriptions of cameras.hark a scene meets, without a look at its pixels.
func (s scene) matches() map[string]bool {
	street, midtown, island := !s.overSea, s.District == "midtown", s.Name == "island"
	return map[string]bool{
		"crowd":        midtown && s.people > 50,
		"needs_police": street && s.allCars() >= 20 && s.crash && s.policeCars < 2,
		"busy_water":   island && s.tourBoats > 2*s.coastGuards,
		"ambulance":    street && s.people > 20 && s.crash,
		"tow_truck":    street && s.policeCars > 0 && s.crash,
		"detour":       street && s.allCars() > 28 && s.crash,
		"onlookers":    street && s.people > 30 && s.policeCars == 0 && s.crash,
		"newsroom":     midtown && (s.people > 60 || s.crash),
		"bridge_watch": s.Name == "bridge" && s.allCars() < 20 && s.crash,
		"no_patrol":    island && s.tourBoats > 0 && s.coastGuards == 0,
	}
}

func (s scene) allCars() int {
	if s.crash {
		return s.cars + 2
	}
	return s.cars
}

// details returns the degree and the bindings of a match.
func (s scene) details(id string) string {
	switch id {
	case "crowd":
		return fmt.Sprintf(`1 {"people":%d}`, s.people)
	case "busy_water":
		return fmt.Sprintf(`1 {"boats":{"coast_guard":%d,"tour":%d}}`, s.coastGuards, s.tourBoats)
	case "needs_police":
		return fmt.Sprint(min(float64(s.allCars())/40, 1), " ")
	}
	return "1 "
}

func run(t *testing.T, dir string, input []byte, command ...string) (stdout, stderr []byte) {
	t.Helper()
	var complaints bytes.Buffer
	process := exec.CommandContext(t.Context(), command[0], command[1:]...)
	process.Dir, process.Stdin, process.Stderr = dir, bytes.NewReader(input), &complaints
	stdout, err := process.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s", command, err, &complaints)
	}
	return stdout, complaints.Bytes()
}

func TestMatchesAreWhatWasDrawn(t *testing.T) {
	const seed, frames = 1, 300
	want, unmet := map[string]string{}, scene{}.matches()
	for i, s := range scenes(seed, frames) {
		for id, matches := range s.matches() {
			if matches {
				want[fmt.Sprint(i+1, " ", id)] = s.details(id)
				delete(unmet, id)
			}
		}
	}
	if len(unmet) > 0 {
		t.Fatalf("no scene meets %v", unmet)
	}

	dir := t.TempDir()
	bin := filepath.Join(dir, "bin") + string(os.PathSeparator)
	subscriptions, err := filepath.Abs("cameras.hark")
	if err != nil {
		t.Fatal(err)
	}
	run(t, ".", nil, "go", "build", "-buildvcs=false", "-o", bin, ".", "../../cmd/hark")
	events, _ := run(t, dir, nil, bin+"cameras", "-seed", strconv.Itoa(seed), "-frames", strconv.Itoa(frames))

	calls := map[string]int{}
	for _, planner := range []string{"naive", "memo", "adaptive"} {
		output, figures := run(t, dir, events, bin+"hark", "match", "--subs", subscriptions, "--planner", planner, "--stats")
		got := map[string]string{}
		for line := range strings.Lines(string(output)) {
			var note struct {
				Subscription string
				Seq          int
				Degree       float64
				Bindings     json.RawMessage
			}
			if err := json.Unmarshal([]byte(line), &note); err != nil {
				t.Fatal(err)
			}
			got[fmt.Sprint(note.Seq, " ", note.Subscription)] = fmt.Sprintf("%v %s", note.Degree, note.Bindings)
		}
		if !maps.Equal(got, want) {
			t.Errorf("%s: got\n%v\nwant\n%v", planner, got, want)
		}
		var stats struct {
			Calls int `json:"function_calls"`
		}
		if err := json.Unmarshal(figures, &stats); err != nil {
			t.Fatalf("%v in %s", err, figures)
		}
		calls[planner] = stats.Calls
	}
	if calls["adaptive"] >= calls["memo"] || calls["memo"] >= calls["naive"] {
		t.Errorf("the calls are %v, and should fall from naive to memo to adaptive", calls)
	}
}
