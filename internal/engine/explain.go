package engine

import (
	"context"

	"github.com/hark/hark/internal/costly"
	"github.com/hark/hark/internal/costly/function"
	"github.com/hark/hark/internal/eval"
	"github.com/hark/hark/internal/lang"
	"github.com/hark/hark/internal/topic"
)

// Explain evaluates the FROM and WHERE of a query for one event, and changes nothing.
// Unless it calls functions, their results are unknown.
func (e *Engine) Explain(ctx context.Context, text string, event Event, calls bool) (eval.Explanation, error) {
	explanation, err := e.explain(text, event, func(f *function.Function, arguments []byte) []byte {
		if !calls {
			return nil
		}
		outcome, _ := f.Call(ctx, arguments, event.Time) // Its only error is that of ctx.
		return outcome.Result
	})
	if err == nil {
		err = ctx.Err()
	}
	return explanation, err
}

// ExplainWithAnswers is Explain with the Answers of a Prepared. A call that is not among them is unknown.
func (e *Engine) ExplainWithAnswers(text string, event Event, answers []byte) (eval.Explanation, error) {
	var known costly.Answers
	if err := known.Load(answers); err != nil {
		return eval.Explanation{}, err
	}
	return e.explain(text, event, func(f *function.Function, arguments []byte) []byte { return known.Result(f.Name(), arguments) })
}

func (e *Engine) explain(text string, event Event, call eval.Caller) (eval.Explanation, error) {
	names := e.index.Catalog()
	query, err := lang.ParseQuery(text, names.Declared())
	if err == nil && event.Topic != "" {
		err = topic.Check(event.Topic)
	}
	if err != nil {
		return eval.Explanation{}, err
	}
	return eval.Explain(names, text, query, event.Topic, event.Data, call)
}
