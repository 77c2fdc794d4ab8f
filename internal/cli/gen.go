package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/hark/hark/internal/cli/terminal"
	"github.com/hark/hark/internal/gen"
	"github.com/hark/hark/internal/input"
	"github.com/hark/hark/internal/lang"
)

// A genRun is one call of hark gen.
type genRun struct {
	environment
	path   string
	script *gen.Script

	server                serverFlags
	out, start, channel   string
	send, forever         bool
	seed                  uint64
	subscriptions, events gen.Amount
}

func newGenCommand(env environment) *cobra.Command {
	g := &genRun{environment: env}
	command := &cobra.Command{
		Use:   "gen SCRIPT [--out DIR | --send | --server URL]",
		Short: "Generate subscriptions and events from a workload script",
		Long: `Generate subscriptions and events from a script in TOML, the same on every run and machine.
The events go to standard output; or with the subscriptions to files; or to a server, at
the script's rates. The exit status is 0; 1 if writing or the server failed; 2 for a wrong
call or a mistake in the script. This is a whole script:

  [subscriptions]
  count = 1000
  queries = ["city = 'city-{zipf(50)}' AND rent <= {round(normal(900, 200), 50)}"]

  [events]
  count = 5000
  rate = 100
  fields.city = "city-{zipf(50)}"
  fields.size = "{round(lognormal(60, 0.4))}"
  fields.rent = "{round(size * uniform(12, 20), 10)}"`,
		Example: `  hark gen flats.toml --events 3
  hark gen flats.toml --out flats
  hark gen flats.toml --send --rate 2000 --churn 50 --forever`,
		DisableFlagsInUseLine: true,
		RunE: func(command *cobra.Command, arguments []string) error {
			if len(arguments) != 1 {
				return errors.New("name one script, or - for standard input")
			}
			g.path, g.send = arguments[0], g.send || command.Flags().Changed("server")
			return g.run(command.Flags().Changed)
		},
	}
	flags := command.Flags()
	flags.StringVar(&g.out, "out", "", "write "+subscriptionsFile+" and "+eventsFile+" in `DIR`")
	flags.BoolVar(&g.send, "send", false, "drive a server; --server implies it")
	flags.Uint64Var(&g.seed, "seed", 0, "use the seed `N` in place of the script's")
	flags.IntVar(&g.subscriptions.Count, "subscriptions", 0, "make `N` subscriptions")
	flags.IntVar(&g.events.Count, "events", 0, "make `N` events")
	flags.BoolVar(&g.forever, "forever", false, "make events until an interrupt")
	flags.Float64Var(&g.events.Rate, "rate", 0, "`N` events a second; 0 is as many as the server takes")
	flags.Float64Var(&g.subscriptions.Rate, "churn", 0, "on a server, replace `N` subscriptions a second")
	flags.StringVar(&g.start, "start", "", "the `TIME` of the first event, or now")
	flags.StringVar(&g.channel, "channel", "", "on a server, put all subscriptions in the channel `ID`")
	g.server.register(command)
	return command
}

func (g *genRun) run(given func(flag string) bool) error {
	err := g.checkFlags(given)
	if err == nil {
		err = g.load(given)
	}
	if err == nil {
		err = g.overrule(given)
	}
	if err == nil {
		err = g.sample()
	}
	switch {
	case err != nil:
		return g.placed(err)
	case g.send:
		return g.server.use(g.environment, g.drive)
	}
	ctx, stop := watchSignals(func() {})
	defer stop()
	if g.out != "" {
		err = g.writeFiles(ctx)
	} else {
		err = g.script.WriteEvents(ctx, g.terminal)
	}
	if _, inScript := errors.AsType[*lang.Diagnostic](err); inScript {
		return g.placed(err)
	} else if errors.Is(err, context.Canceled) {
		return interruption(ctx)
	}
	return g.failure(err)
}

// placed reports a mistake in the script, and returns any other error as it is.
func (g *genRun) placed(err error) error {
	mistake, ok := errors.AsType[*lang.Diagnostic](err)
	if !ok {
		return err
	}
	g.terminal.SayWithExcerpt(fmt.Sprintf("%s:%d:%d: %s", g.path, mistake.Line, mistake.Column, mistake.Message), mistake.Excerpt)
	return status(statusWrongCall)
}

func (g *genRun) checkFlags(given func(string) bool) error {
	for _, flag := range []string{"churn", "channel", "owner", "retry", "token", "ca"} {
		if given(flag) && !g.send {
			return fmt.Errorf("--%s is for driving a server; add --send", flag)
		}
	}
	if err := lang.CheckID(g.channel); g.channel != "" && err != nil {
		return fmt.Errorf("--channel: %w", err)
	}
	switch {
	case g.send && g.out != "":
		return errors.New("give --out for files, or --send or --server for a server, not both")
	case given("subscriptions") && !g.send && g.out == "":
		return errors.New("standard output gets only the events; for subscriptions add --out or --send")
	case g.forever && (g.out != "" || given("events")):
		return errors.New("--forever goes with neither --out nor --events")
	case min(g.events.Count, g.subscriptions.Count) < 0 || max(g.events.Count, g.subscriptions.Count) > gen.MaxCount:
		return fmt.Errorf("--events and --subscriptions are from 0 to %d", gen.MaxCount)
	}
	if err := gen.CheckRate(g.events.Rate); err != nil {
		return err
	}
	return gen.CheckRate(g.subscriptions.Rate)
}

func (g *genRun) load(given func(string) bool) error {
	source, err := g.readScript()
	if err != nil {
		return fmt.Errorf("%s: %w", g.path, terminal.Cause(err))
	}
	var seed *uint64
	if given("seed") {
		seed = &g.seed
	}
	g.script, err = gen.Parse(source, seed)
	return err
}

func (g *genRun) readScript() (_ string, err error) {
	file := g.stdin
	if g.path != "-" {
		if file, err = os.Open(g.path); err != nil {
			return "", err
		}
		defer func() { _ = file.Close() }() // It was only read.
	}
	data, err := io.ReadAll(io.LimitReader(file, gen.MaxScriptBytes+1))
	if err != nil {
		return "", err
	} else if len(data) > gen.MaxScriptBytes {
		return "", fmt.Errorf("a script is at most %d MiB", gen.MaxScriptBytes>>20)
	}
	return input.DecodeText(data)
}

// overrule puts the flags in place of what the script says.
func (g *genRun) overrule(given func(string) bool) (err error) {
	s := g.script
	switch {
	case !s.HasEvents() && (g.events.Count > 0 || given("rate") || g.forever):
		return errors.New("the script has no [events], so --events, --rate and --forever do not apply")
	case !s.HasEvents() && !g.send && g.out == "":
		return errors.New("the script has no [events]; for its subscriptions add --out or --send")
	case !s.HasSubscriptions() && g.subscriptions != gen.Amount{}:
		return errors.New("the script has no [subscriptions]")
	}
	if given("subscriptions") {
		s.Subscriptions.Count = g.subscriptions.Count
	}
	if given("churn") {
		s.Subscriptions.Rate = g.subscriptions.Rate
	}
	if given("events") {
		s.Events.Count = g.events.Count
	} else if g.forever {
		s.Events.Count = gen.MaxCount
	}
	if given("rate") {
		s.Events.Rate = g.events.Rate
	}
	if g.start == "now" {
		s.Start = time.Now()
	} else if g.start != "" {
		if s.Start, err = gen.ParseTime(g.start); err != nil {
			return fmt.Errorf("--start: %w", err)
		}
	}
	return nil
}

// sample draws the first items, so that most mistakes show before anything is written or sent.
func (g *genRun) sample() error {
	const items = 100
	trial := *g.script
	trial.Subscriptions.Count, trial.Events.Count = min(trial.Subscriptions.Count, items), min(trial.Events.Count, items)
	if err := trial.WriteSubscriptions(context.Background(), io.Discard); err != nil || !trial.HasEvents() {
		return err
	}
	return trial.WriteEvents(context.Background(), io.Discard)
}
