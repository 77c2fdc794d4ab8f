package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hark/hark/internal/cli/output"
	"github.com/hark/hark/internal/cli/subscriptions"
	"github.com/hark/hark/internal/cli/terminal"
	"github.com/hark/hark/internal/engine"
	"github.com/hark/hark/internal/eval"
)

func newExplainCommand(env environment) *cobra.Command {
	flags := defaultFlags()
	x := explainer{terminal: env.terminal}
	var format string
	command := &cobra.Command{
		Use:   "explain (-q QUERY | --id ID) [--subs FILE]... [FILE...]",
		Short: "Show why each event matches a query, or does not",
		Long: `Show, for each event, every test of a query with the values that it saw and its
degree, and mark the test that decided. Events are read as hark match reads them,
and every function in the condition is called.`,
		Example: `  hark explain -q "size ~= 75 +- 15 AND rent <= 1000" listings.csv
  hark explain --subs searches.hark --id flat_hunt listings.jsonl`,
		DisableFlagsInUseLine: true,
		RunE: func(command *cobra.Command, paths []string) error {
			switch {
			case len(flags.queries) == 1 && x.id == "":
				x.id = "q1"
			case len(flags.queries) > 0 || x.id == "":
				return errors.New("give one query with -q, or name one subscription of --subs with --id")
			}
			if x.asJSON = format == "json"; !x.asJSON && format != "text" {
				return fmt.Errorf("--format is text or json, not %q", format)
			}
			paths = orStandardInput(paths)
			m := matchRun{environment: env, flags: &flags, explainer: &x, hasMinDegree: command.Flags().Changed("min-degree")}
			if err := m.readFlags(paths); err != nil {
				return err
			}
			m.config.Each = x.explain
			return m.run(paths)
		},
	}
	set := command.Flags()
	set.SortFlags = false
	set.StringArrayVarP(&flags.queries, "query", "q", nil, "the `QUERY` to explain")
	set.StringArrayVar(&flags.subscriptionFiles, "subs", nil, "a `FILE` with the terms and functions, and the subscription of --id")
	set.StringVar(&x.id, "id", "", "the `ID` of the subscription to explain")
	set.StringVar(&format, "format", "text", "the output's `FORMAT`: text or json")
	flags.registerShared(command)
	choices(command, "format", "text", "json")
	return command
}

// An explainer prints the explanations of one subscription.
type explainer struct {
	terminal *terminal.Terminal
	id       string
	asJSON   bool

	query                 string
	isPattern, isStateful bool
	engine                *engine.Engine
	buffer                []byte
}

func (x *explainer) takes(subscription subscriptions.Subscription) bool {
	if subscription.ID == x.id {
		x.query, x.isPattern = strings.Clone(subscription.Text), subscription.IsPattern
		x.isStateful = subscription.Query.IsStateful()
	}
	return subscription.ID == x.id
}

// start follows the reading of all subscriptions.
func (x *explainer) start(loaded *engine.Engine) error {
	switch x.engine = loaded; {
	case x.query == "":
		return fmt.Errorf("--id: there is no subscription %s", x.id)
	case x.isStateful:
		x.terminal.Say("note: TOP and ONCE PER depend on earlier events, and are not shown")
	}
	return nil
}

func (x *explainer) explain(ctx context.Context, event engine.Event) (err error) {
	var explanation eval.Explanation
	if x.isPattern {
		explanation, err = engine.ExplainPattern(x.query, event)
	} else {
		explanation, err = x.engine.Explain(ctx, x.query, event, true)
	}
	if err != nil {
		return err
	}
	if x.asJSON {
		x.buffer = output.AppendExplanationJSON(x.buffer[:0], event.Seq, event.Topic, explanation)
	} else {
		x.buffer = output.AppendExplanation(x.buffer[:0], event.Seq, explanation)
	}
	_, err = x.terminal.Write(x.buffer)
	return err
}
