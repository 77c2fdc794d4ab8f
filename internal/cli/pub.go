package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hark/hark/internal/audit"
	"github.com/hark/hark/internal/cli/online"
	"github.com/hark/hark/internal/cli/output"
	"github.com/hark/hark/internal/cli/pipeline"
	"github.com/hark/hark/internal/engine"
	"github.com/hark/hark/internal/input"
	"github.com/hark/hark/internal/spelling"
	"github.com/hark/hark/internal/topic"
)

func newPubCommand(env environment) *cobra.Command {
	var server serverFlags
	var quiet bool
	flags := defaultFlags()
	run := pubRun{matchRun{environment: env, flags: &flags}}
	command := &cobra.Command{
		Use:   "pub TOPIC [FILE...]",
		Short: "Publish events from files or standard input to a server",
		Long: `Publish events in any input format of hark match, in order. A server that is busy or
restarting is waited for, and no event is stored twice. The exit status is 0; 1 if some
input was skipped or could not be sent; 2 for a wrong call.`,
		Example: `  hark pub listings listings.csv
  tail -f app.log | hark pub logs
  hark pub sales --quiet --time date last-year.csv.gz`,
		DisableFlagsInUseLine: true,
		RunE: func(_ *cobra.Command, arguments []string) error {
			switch {
			case len(arguments) == 0:
				return errors.New("name the events' topic, as in hark pub listings listings.csv")
			case quiet != (flags.time != ""):
				return errors.New("--quiet and --time go together: a backfill keeps its own times, and live events get the server's")
			case flags.time == "" && (flags.sort || flags.timeFormat != ""):
				return errors.New("--sort and --time-format are for a backfill, with --quiet and --time")
			}
			if err := topic.Check(arguments[0]); err != nil {
				return fmt.Errorf("the first argument is the topic: %w", err)
			}
			if info, err := os.Stat(arguments[0]); len(arguments) == 1 && err == nil && info.Mode().IsRegular() {
				env.terminal.Say("warning: %s is taken as the topic, and events are read from standard input; to publish that file, name a topic before it", arguments[0])
			}
			flags.topic = arguments[0]
			if err := run.readInputFlags(); err != nil {
				return err
			}
			return server.use(env, func(ctx context.Context, to *online.Server) error {
				return run.publish(ctx, to, orStandardInput(arguments[1:]))
			})
		},
	}
	flags.registerInput(command)
	own := command.Flags()
	own.BoolVar(&quiet, "quiet", false, "store a backfill, which only backtests see; it needs --time")
	own.StringVar(&flags.time, "time", "", "the `PATHS` of the fields that hold each time of a backfill, with commas between")
	own.StringVar(&flags.timeFormat, "time-format", "", "the strptime `LAYOUT` of those fields")
	own.BoolVar(&flags.sort, "sort", false, "order a backfill by --time first")
	server.register(command)
	return command
}

// registerInput adds the shared flags that say how to read events.
func (f *matchFlags) registerInput(command *cobra.Command) {
	var shared cobra.Command
	f.registerShared(&shared)
	for _, name := range []string{"topic-field", "input", "delimiter", "decimal", "date-order", "date-columns", "encoding"} {
		command.Flags().AddFlag(shared.Flags().Lookup(name))
	}
	command.Flag("topic-field").Usage += ", in place of TOPIC"
}

// A pubRun reads as hark match does, and sends where that would match.
type pubRun struct{ matchRun }

func (p *pubRun) readInputFlags() (err error) {
	p.config = pipeline.Config{
		Sort: p.flags.sort, Workers: 1, Terminal: p.terminal, Audit: audit.New(),
		Printer: output.NewPrinter(io.Discard, output.JSON, output.Layout{}),
	}
	p.config.Audit.Seal()
	if p.config.Input, err = p.flags.inputOptions(); err != nil {
		return err
	}
	p.config.Labels, err = p.flags.labels(p.config.Input.DateOrder)
	p.nameColumns()
	return err
}

func (p *pubRun) findFiles(paths []string) (err error) {
	for _, path := range paths {
		file, missing := pipeline.Find(path, p.stdin)
		if p.config.Files = append(p.config.Files, file); missing != nil {
			p.terminal.Say("%s: %s", file.Name, missing)
			err = status(statusWrongCall)
		}
	}
	return err
}

func (p *pubRun) labels() online.Labels {
	var paths []string
	for _, path := range p.config.Labels.TimeFields {
		paths = append(paths, path.String())
	}
	labels := online.Labels{Topic: p.flags.topic, Time: strings.Join(paths, ","), TimeFormat: p.flags.timeFormat, DateOrder: p.flags.dateOrder}
	if field := p.config.Labels.TopicField; field != nil {
		labels.TopicField = field.String()
	}
	return labels
}

func (p *pubRun) publish(ctx context.Context, server *online.Server, paths []string) error {
	if err := p.findFiles(paths); err != nil {
		return err
	}
	// An engine without subscriptions refuses the events that a server would.
	checker, err := engine.New(engine.Config{})
	if err != nil {
		return err
	}
	defer func() { _ = checker.Close() }() // It has no work under way.
	reading, stopReading := context.WithCancel(ctx)
	defer stopReading()
	publisher, err := server.Publish(ctx, p.labels(), stopReading)
	if err != nil {
		return err
	}
	p.config.Engine = checker
	// A row that lacks its other spellings would be stored, and never match.
	spelled, spellingFailed := context.WithCancelCause(context.Background())
	defer spellingFailed(nil)
	p.config.Input.Aliases = func(header []string) input.FieldSet {
		names, err := server.Aliases(context.WithoutCancel(ctx), header)
		if err != nil {
			spellingFailed(err)
		}
		return input.NewFieldSet(names)
	}
	p.config.Each = func(_ context.Context, event engine.Event) error {
		if err := context.Cause(spelled); err != nil {
			return err
		}
		return publisher.Add(event.Data, event.Seq)
	}
	read, readErr := pipeline.Run(reading, p.config)
	sent, err := publisher.Close()
	if doubt := read.TimeDoubts.Warning(); doubt != "" {
		p.terminal.Say("warning: --time %s: %s", p.flags.time, doubt)
	}
	summary, skipped := "published "+spelling.Count(sent.Stored, "event"), read.Skipped+sent.Refused
	if sent.Stored > 0 {
		summary += fmt.Sprintf(", the last as seq %d", sent.LastSeq)
	}
	if skipped > 0 {
		summary += "; skipped " + spelling.Count(skipped, "bad record")
	}
	switch p.terminal.Say("%s", summary); {
	case err != nil || readErr != nil:
		return p.failure(cmp.Or(err, readErr))
	case skipped > 0 && ctx.Err() == nil:
		return status(statusIncomplete)
	}
	return ctx.Err()
}
