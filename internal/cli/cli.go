// Package cli holds the commands of the hark program.
package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/hark/hark/internal/cli/terminal"
)

// The exit statuses.
const (
	statusDone       = 0
	statusIncomplete = 1
	statusWrongCall  = 2
	// statusSignalled has the number of a signal added to it.
	statusSignalled   = 128
	statusInterrupted = statusSignalled + int(syscall.SIGINT)
)

// A status ends a command that has already said what went wrong. Any other error
// of a command is a wrong call.
type status int

func (s status) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// An environment is what a command reads and writes.
type environment struct {
	stdin    *os.File
	terminal *terminal.Terminal
}

// Run runs the command that the arguments name, and returns its exit status.
func Run(args []string, stdin *os.File, stdout, stderr io.Writer) int {
	// This turns the signal, which would kill the process, into a failed write.
	closedPipe := make(chan os.Signal, 1)
	signal.Notify(closedPipe, syscall.SIGPIPE)
	defer signal.Stop(closedPipe)

	screen := terminal.New(stdout, stderr)
	root := Commands(stdin, screen)
	root.SetArgs(append([]string{}, args...)) // For nil, cobra would read the process's own.
	root.SetOut(stdout)
	root.SetErr(stderr)

	command, err := root.ExecuteC()
	if err == nil {
		return statusDone
	}
	if code, ok := errors.AsType[status](err); ok {
		return int(code)
	}
	headline, details, _ := strings.Cut(strings.TrimSpace(err.Error()), "\n")
	screen.SayWithExcerpt("hark: "+headline, details)
	screen.Say("Run '%s --help' for usage.", command.CommandPath())
	return statusWrongCall
}

// Commands returns the tree of commands.
func Commands(stdin *os.File, screen *terminal.Terminal) *cobra.Command {
	env := environment{stdin: stdin, terminal: screen}
	root := &cobra.Command{
		Use:   "hark",
		Short: "Match a stream of events against saved searches",
		Example: `  hark match -q "rent <= 1000 AND city = 'Lyon'" listings.csv
  tail -f app.log | hark match --subs alerts.hark`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(newMatchCommand(env), newExplainCommand(env), newCheckCommand(env), newBenchCommand(env))
	root.AddCommand(newServeCommand(env), newTokenCommand(env), newBackupCommand(env), newRestoreCommand(env))
	root.AddCommand(newPubCommand(env), newSubCommand(env), newApplyCommand(env), newExportCommand(env))
	root.AddCommand(newGenCommand(env), newDemoCommand(env))
	root.AddCommand(newStatusCommand(env), newClusterCommand(env), newNATSCommand(env), newVersionCommand(env))
	return root
}

// failure reports an error that cut a command short. A reader who has seen
// enough, as head has, is no failure.
func (env environment) failure(err error) error {
	if err == nil || isClosedPipe(err) {
		return nil
	}
	env.terminal.Say("hark: %s", err)
	return status(statusIncomplete)
}

func isClosedPipe(err error) bool {
	const windowsBrokenPipe, windowsNoData = 109, 232
	code, _ := errors.AsType[syscall.Errno](err)
	return code == syscall.EPIPE || runtime.GOOS == "windows" && (code == windowsBrokenPipe || code == windowsNoData)
}

// choices gives a flag the values that a shell should complete.
func choices(command *cobra.Command, flag string, values ...string) {
	if err := command.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)); err != nil {
		panic(err)
	}
}

// oneArgument asks for what is described.
func oneArgument(what string) cobra.PositionalArgs {
	return func(_ *cobra.Command, arguments []string) error {
		if len(arguments) != 1 {
			return fmt.Errorf("this takes one argument: %s", what)
		}
		return nil
	}
}
