package main

import (
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hark/hark/internal/experiment/coding"
	"github.com/hark/hark/internal/experiment/sites"
	"github.com/hark/hark/internal/testkit"
)

// checkPlots plots a result, and looks for a text in each of some files.
func checkPlots(t *testing.T, plotResult func([]string, io.Writer, io.Writer) error, result any, wants map[string]string) {
	t.Helper()
	text, err := json.Marshal(result)
	testkit.Check(t, err)
	directory := t.TempDir()
	arguments := []string{"-out", directory, filepath.Join(directory, "result.json")}
	testkit.Check(t, os.WriteFile(arguments[2], text, 0o644))
	testkit.Check(t, plotResult(arguments, io.Discard, io.Discard))
	for name, want := range wants {
		if plot, err := os.ReadFile(filepath.Join(directory, name)); err != nil || !strings.Contains(string(plot), want) {
			t.Errorf("%s lacks %q: %v", name, want, err)
		}
	}
	testkit.Check(t, os.WriteFile(arguments[2], []byte(`{"cases":[]}`), 0o644))
	if plotResult(arguments, io.Discard, io.Discard) == nil {
		t.Error("other JSON was plotted")
	}
}

func TestCodingPlots(t *testing.T) {
	config := coding.DefaultConfig()
	config.Losses, config.Packets, config.Size, config.Nodes, config.Runs, config.Seconds = []float64{0}, 2, 10, 3, 1, 1
	result, err := coding.Run(config, func(string) {})
	testkit.Check(t, err)
	checkPlots(t, plotCoding, result, map[string]string{
		"coding-link.svg": "retransmission", "coding-fields.svg": "in theory", "coding-gossip.svg": "push-pull", "coding-relays.svg": "XOR",
	})
}

func TestSitesPlots(t *testing.T) {
	config := sites.DefaultConfig()
	// One peer sends no messages, which a logarithmic axis cannot show.
	config.Peers, config.Subscriptions, config.K, config.Window = []int{1, 4}, []int{2}, 1, 200
	result, err := sites.Run(config, func(int, int) {})
	testkit.Check(t, err)
	checkPlots(t, plotSites, result, map[string]string{"sites-messages.svg": "CAN, RAPF", "sites-busiest.svg": "busiest"})
}
