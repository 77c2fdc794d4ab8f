package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/hark/hark/internal/cli/console"
	"github.com/hark/hark/internal/cli/subscriptions"
)

func newCheckCommand(env environment) *cobra.Command {
	var queries []string
	command := &cobra.Command{
		Use:   "check [-q QUERY]... [FILE...]",
		Short: "Report every error in subscription files",
		Long: `Report every error and every likely slip in subscription files, each file on its
own. A FILE of - is standard input. The exit status is 2 if there is an error.`,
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
	var writeErr error
	for i, source := range sources {
		var valid, mistakes, warnings int
		subscriptions.Read(sources[i:i+1], func(subscriptions.Subscription) { valid++ }, func(problem subscriptions.Problem) {
			if env.report(problem); problem.IsWarning {
				warnings++
			} else {
				mistakes++
			}
		})
		failures += mistakes
		if writeErr == nil {
			_, writeErr = fmt.Fprintf(env.console, "%s: %s, %s, %s\n", console.AppendPrintable(nil, []byte(source.Name)),
				console.Count(valid, "valid subscription"), console.Count(mistakes, "error"), console.Count(warnings, "warning"))
		}
	}
	err := env.failure(writeErr)
	if failures > 0 {
		return status(statusWrongCall)
	}
	return err
}
