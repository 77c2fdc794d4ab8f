package main

import (
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hark/hark/internal/experiment/shared"
	"github.com/hark/hark/internal/testkit"
)

func TestSharedPlots(t *testing.T) {
	config := shared.Config{Experiments: shared.Experiments(), Subscriptions: 50, Predicates: 30, Learn: 2, Events: 2}
	result, err := shared.Run(config, func(shared.Shape) {})
	testkit.Check(t, err)
	text, err := json.Marshal(result)
	testkit.Check(t, err)
	directory := t.TempDir()
	path := filepath.Join(directory, "shared.json")
	testkit.Check(t, os.WriteFile(path, text, 0o644))
	testkit.Check(t, plotShared([]string{"-out", directory, path}, io.Discard, io.Discard))
	for _, name := range shared.Experiments() {
		svg, err := os.ReadFile(filepath.Join(directory, "shared-"+name+".svg"))
		for _, want := range []string{"Zipf", "adaptive", "lower bound"} {
			if !strings.Contains(string(svg), want) {
				t.Errorf("the plot of %s lacks %q: %v", name, want, err)
			}
		}
	}
	testkit.Check(t, os.WriteFile(path, []byte(`{"experiments":[{"name":"lookup"}]}`), 0o644))
	if err := plotShared([]string{"-out", directory, path}, io.Discard, io.Discard); err == nil {
		t.Error("other JSON was plotted")
	}
}
