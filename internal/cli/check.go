package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/hark/hark/internal/cli/subscriptions"
	"github.com/hark/hark/internal/cli/terminal"
	"github.com/hark/hark/internal/spelling"
)

func newCheckCommand(env environment) *cobra.Command {
	var queries []string
	command := &cobra.Command{
		Use:   "check [-q QUERY]... [FILE...]",
		Short: "Report every error in subscription files",
		Long: `Report every error and every likely slip in subscription files. The files share
their terms and functions, but may repeat each other's ids. No function is started
or called. A FILE of - is standard input. The exit status is 2 if there is an error.`,
		Example:               "  hark check alerts.hark rules.jsonl",
		DisableFlagsInUseLine: true,
		RunE:                  func(_ *cobra.Command, paths []string) error { return env.check(queries, paths) },
	}
	command.Flags().StringArrayVarP(&queries, "query", "q", nil, "a `QUERY` to check, named q1, q2, …")
	return command
}

func (env environment) check(queries, paths []string) error {
	if len(queries)+len(paths) == 0 {
		return errors.New("name a subscription file, or give a query with -q")
	}
	sources, failures := env.readSources(queries, paths)
	type counts struct{ valid, mistakes, warnings int }
	found := make(map[string]*counts)
	for _, source := range sources {
		found[source.Name] = new(counts)
	}
	subscriptions.Reader{
		AllowsRepeats: true,
		Subscription:  func(subscription subscriptions.Subscription) { found[subscription.Source].valid++ },
		Term:          func(string, string) {},
		Problem: func(problem subscriptions.Problem) {
			if env.report(problem); problem.IsWarning {
				found[problem.Source].warnings++
			} else {
				found[problem.Source].mistakes++
				failures++
			}
		},
	}.Read(sources...)

	var summary []byte
	for _, source := range sources {
		c := found[source.Name]
		summary = fmt.Appendf(terminal.AppendPrintable(summary, []byte(source.Name)), ": %s, %s, %s\n",
			spelling.Count(c.valid, "valid subscription"), spelling.Count(c.mistakes, "error"), spelling.Count(c.warnings, "warning"))
	}
	_, err := env.terminal.Write(summary)
	if err = env.failure(err); failures > 0 {
		return status(statusWrongCall)
	}
	return err
}
