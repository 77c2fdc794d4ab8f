package main

import (
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hark/hark/internal/experiment/topk"
	"github.com/hark/hark/internal/testkit"
)

func TestTopKPlots(t *testing.T) {
	config := topk.DefaultConfig()
	config.Events, config.Subscriptions, config.Window = 500, 10, 100
	measured, err := topk.Run(config, topk.Generate("uniform", config))
	testkit.Check(t, err)
	text, err := json.Marshal(topk.Result{Config: config, Experiments: []topk.Experiment{measured}})
	testkit.Check(t, err)
	directory := t.TempDir()
	path := filepath.Join(directory, "topk.json")
	testkit.Check(t, os.WriteFile(path, text, 0o644))
	testkit.Check(t, plotTopK([]string{"-out", directory, path}, io.Discard, io.Discard))
	for name, want := range map[string]string{"topk-uniform.svg": "rapf + grid", "topk-deliveries.svg": "uniform, missed"} {
		if plot, err := os.ReadFile(filepath.Join(directory, name)); err != nil || !strings.Contains(string(plot), want) {
			t.Errorf("%s lacks %q: %v", name, want, err)
		}
	}
	testkit.Check(t, os.WriteFile(path, []byte(`{"cases":[]}`), 0o644))
	if err := plotTopK([]string{"-out", directory, path}, io.Discard, io.Discard); err == nil {
		t.Error("other JSON was plotted")
	}
}
