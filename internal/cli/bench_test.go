package cli

import (
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/hark/hark/internal/cli/terminal"
)

func TestAnExperimentThatFailsIsNoWrongCall(t *testing.T) {
	var stderr strings.Builder
	command := new(cobra.Command)
	runsExperiment(environment{terminal: terminal.New(io.Discard, &stderr)}, command,
		func() error { return nil }, func() (benchResult, error) { return nil, errors.New("wrong answer for a.b") })
	if err := command.RunE(command, nil); !errors.Is(err, status(statusIncomplete)) || !strings.Contains(stderr.String(), "wrong answer for a.b") {
		t.Errorf("got %v, and said %q", err, &stderr)
	}
}
