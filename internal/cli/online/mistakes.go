package online

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/hark/hark/internal/broker/api"
	"github.com/hark/hark/internal/cli/client"
	"github.com/hark/hark/internal/cli/subscriptions"
	"github.com/hark/hark/internal/lang"
)

// ErrMistakes ends work whose mistakes have been reported, each with its place.
var ErrMistakes = errors.New("there are mistakes")

// mistakesIn returns what a refusal says about lines of the request.
func mistakesIn(err error) []api.Remark {
	var problem api.Problem
	refusal, ok := errors.AsType[*client.Problem](err)
	switch {
	case !ok || isPassing(refusal.Status) || json.Unmarshal(refusal.Body, &problem) != nil || problem.Line < 1:
		return nil
	case len(problem.Errors) > 0:
		return problem.Errors
	}
	message := strings.TrimPrefix(problem.Detail, fmt.Sprintf("line %d: ", problem.Line))
	return []api.Remark{{Message: message, Line: problem.Line, Column: problem.Column, Excerpt: problem.Excerpt}}
}

func isNotFound(err error) bool {
	problem, ok := errors.AsType[*client.Problem](err)
	return ok && problem.Status == http.StatusNotFound
}

func diagnosticOf(remark api.Remark) lang.Diagnostic {
	return lang.Diagnostic{Line: remark.Line, Column: remark.Column, Message: remark.Message, Excerpt: remark.Excerpt}
}

func (s *Server) report(source string, diagnostic lang.Diagnostic, isWarning bool) {
	s.Terminal.SayWithExcerpt(subscriptions.Problem{Source: source, Diagnostic: diagnostic, IsWarning: isWarning}.Headline(), diagnostic.Excerpt)
}
