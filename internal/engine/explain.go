package engine

import (
	"context"

	"github.com/hark/hark/internal/costly"
	"github.com/hark/hark/internal/costly/planner"
	"github.com/hark/hark/internal/eval"
	"github.com/hark/hark/internal/eventbridge"
	"github.com/hark/hark/internal/lang"
	"github.com/hark/hark/internal/topic"
)

// Explain evaluates the FROM and WHERE of a query for one event, and changes nothing.
// Unless it calls functions, their results are unknown.
func (e *Engine) Explain(ctx context.Context, text string, event Event, calls bool) (eval.Explanation, error) {
	explanation, err := e.explain(text, event, func(evaluator *eval.Evaluator, call planner.Call) []byte {
		if !calls {
			return nil
		}
		// Its only error is that of ctx.
		outcome, _ := evaluator.Function(call).Call(ctx, evaluator.AppendArguments(nil, call), e.arrivalTime(event.Time))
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
	return e.explain(text, event, func(evaluator *eval.Evaluator, call planner.Call) []byte { return known.Result(evaluator.Name(call)) })
}

// ExplainPattern is Explain for an EventBridge pattern.
func ExplainPattern(pattern string, event Event) (eval.Explanation, error) {
	query, err := eventbridge.Parse([]byte(pattern))
	if err != nil {
		return eval.Explanation{}, err
	}
	names := eval.NewCatalog().View()
	return eval.Explain(&names, pattern, query, event.Topic, event.Data, nil)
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
