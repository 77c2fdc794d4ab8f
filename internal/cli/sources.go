package cli

import (
	"strconv"

	"github.com/hark/hark/internal/cli/pipeline"
	"github.com/hark/hark/internal/cli/subscriptions"
	"github.com/hark/hark/internal/cli/terminal"
	"github.com/hark/hark/internal/input"
)

// mostSourceBytes is one more than a text file may have, so that DecodeText
// names the limit and an endless stream is not read to its end.
const mostSourceBytes = 1<<30 + 1

// readSources returns the queries and the files that can be read, and reports the others.
func (env environment) readSources(queries, paths []string) (sources []subscriptions.Source, failures int) {
	for i, query := range queries {
		sources = append(sources, subscriptions.Source{Name: "q" + strconv.Itoa(i+1), Text: query, IsQuery: true})
	}
	for _, path := range paths {
		source, err := env.readSource(path)
		if err != nil {
			env.terminal.Say("%s: %s", source.Name, terminal.Cause(err))
			failures++
			continue
		}
		sources = append(sources, source)
	}
	return sources, failures
}

func (env environment) readSource(path string) (subscriptions.Source, error) {
	file, err := pipeline.Find(path, env.stdin)
	source := subscriptions.Source{Name: file.Name}
	if err != nil {
		return source, err
	}
	raw, err := file.ReadUpTo(mostSourceBytes)
	if err != nil {
		return source, err
	}
	source.Text, err = input.DecodeText(raw)
	return source, err
}

func (env environment) report(problem subscriptions.Problem) {
	env.terminal.SayWithExcerpt(problem.Headline(), problem.Excerpt)
}
