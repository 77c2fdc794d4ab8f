package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/hark/hark/internal/atomicfile"
	"github.com/hark/hark/internal/cli/online"
	"github.com/hark/hark/internal/event"
	"github.com/hark/hark/internal/gen"
	"github.com/hark/hark/internal/spelling"
)

const subscriptionsFile, eventsFile = "subscriptions.hark", "events.jsonl"

func (g *genRun) writeFiles(ctx context.Context) error {
	if err := os.MkdirAll(g.out, 0o777); err != nil {
		return err
	}
	s, subscriptions, events := g.script, filepath.Join(g.out, subscriptionsFile), filepath.Join(g.out, eventsFile)
	write := func(path, what string, fill func(context.Context, io.Writer) error) error {
		err := atomicfile.Write(path, func(w io.Writer) error { return fill(ctx, w) })
		if err == nil {
			g.terminal.Say("wrote %s to %s", what, path)
		}
		return err
	}
	if s.HasSubscriptions() || len(s.Terms) > 0 {
		if err := write(subscriptions, spelling.Count(s.Subscriptions.Count, "subscription"), s.WriteSubscriptions); err != nil {
			return err
		}
	}
	if !s.HasEvents() {
		return nil
	}
	if err := write(events, spelling.Count(s.Events.Count, "event"), s.WriteEvents); err != nil || s.Subscriptions.Count == 0 {
		return err
	}
	topic := "--topic " + shellWord(s.Topic)
	if s.Topic == "" {
		topic = "--topic-field " + shellWord(event.Path{{Key: s.TopicField}}.String())
	}
	g.terminal.Say("try: hark match --subs %s %s %s", shellWord(subscriptions), topic, shellWord(events))
	return nil
}

var plainWord = regexp.MustCompile(`^[\w./-]+$`)

func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

func (g *genRun) drive(ctx context.Context, server *online.Server) error {
	driver := gen.NewDriver(g.script, online.Target{Server: server, Channel: g.channel})
	start := time.Now()
	err := driver.Subscribe(ctx)
	if saved := driver.Subscribed.Load(); saved > 0 {
		g.terminal.Say("saved %s in %.1f s", spelling.Count(int(saved), "subscription"), time.Since(start).Seconds())
	}
	if err != nil {
		return g.placed(err)
	}

	start = time.Now()
	flowed := make(chan error, 1)
	go func() { flowed <- driver.Flow(ctx) }()
	const reportEvery = 10 * time.Second
	for reports := time.Tick(reportEvery); ; {
		select {
		case <-reports:
			g.report(driver, time.Since(start))
		case err := <-flowed:
			g.report(driver, time.Since(start))
			return g.placed(err)
		}
	}
}

// report gives the rate that was reached, which is below the script's where the server is too slow.
func (g *genRun) report(driver *gen.Driver, elapsed time.Duration) {
	var parts []string
	if published := driver.Published.Load(); published > 0 {
		parts = append(parts, fmt.Sprintf("published %s (%.1f a second)", spelling.Count(int(published), "event"), float64(published)/elapsed.Seconds()))
	}
	if replaced := driver.Replaced.Load(); replaced > 0 {
		parts = append(parts, "replaced "+spelling.Count(int(replaced), "subscription"))
	}
	if len(parts) > 0 {
		g.terminal.Say("%s in %.1f s", strings.Join(parts, " and "), elapsed.Seconds())
	}
}
