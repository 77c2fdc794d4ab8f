package api

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"

	"github.com/hark/hark/internal/broker"
	"github.com/hark/hark/internal/lang"
)

// A Problem is an error by RFC 9457.
type Problem struct {
	Type    string   `json:"type" doc:"Always about:blank: the code tells problems apart."`
	Title   string   `json:"title"`
	Status  int      `json:"status"`
	Code    string   `json:"code" enum:"invalid,unauthorized,forbidden,quota,not_found,method_not_allowed,timeout,conflict,gone,too_large,unsupported_type,key_reused,busy,internal,full,unavailable"`
	Detail  string   `json:"detail"`
	Line    int      `json:"line,omitzero" doc:"From 1, in the query, or in a body of many events or subscriptions."`
	Column  int      `json:"column,omitzero" doc:"From 1, in characters."`
	Excerpt string   `json:"excerpt,omitzero" doc:"The text around the place, and a line with a caret."`
	Errors  []Remark `json:"errors,omitzero" doc:"Up to 100 mistakes of a bulk, if it has several."`
}

func (p *Problem) Error() string { return p.Detail }

// A Remark is a mistake or a warning, with its place if it has one.
type Remark struct {
	Message string `json:"message"`
	Line    int    `json:"line,omitzero"`
	Column  int    `json:"column,omitzero"`
	Excerpt string `json:"excerpt,omitzero"`
}

// maxRemarks bounds the mistakes, and the warnings, of one answer.
const maxRemarks = 100

func remarkOf(d *lang.Diagnostic) Remark { return Remark{d.Message, d.Line, d.Column, d.Excerpt} }

var codes = map[int]string{
	http.StatusBadRequest: "invalid", http.StatusUnauthorized: "unauthorized", http.StatusForbidden: "forbidden",
	http.StatusNotFound: "not_found", http.StatusMethodNotAllowed: "method_not_allowed", http.StatusRequestTimeout: "timeout",
	http.StatusConflict: "conflict", http.StatusGone: "gone", http.StatusRequestEntityTooLarge: "too_large",
	http.StatusUnsupportedMediaType: "unsupported_type", http.StatusUnprocessableEntity: "key_reused",
	http.StatusTooManyRequests: "busy", http.StatusInternalServerError: "internal", http.StatusServiceUnavailable: "unavailable",
}

func refuse(status int, format string, arguments ...any) *Problem {
	return &Problem{Type: "about:blank", Title: http.StatusText(status), Status: status, Code: codes[status], Detail: fmt.Sprintf(format, arguments...)}
}

func invalid(format string, arguments ...any) *Problem {
	return refuse(http.StatusBadRequest, format, arguments...)
}

// onLine places a problem in a body of many items.
func (p *Problem) onLine(line int) *Problem {
	p.Line, p.Detail = line, fmt.Sprintf("line %d: %s", line, p.Detail)
	return p
}

var refusals = []struct {
	reason error
	status int
	// code is needed where two share a status.
	code string
}{
	{broker.ErrTooLarge, http.StatusRequestEntityTooLarge, ""},
	{broker.ErrInvalid, http.StatusBadRequest, ""},
	{broker.ErrUnauthorized, http.StatusUnauthorized, ""},
	{broker.ErrForbidden, http.StatusForbidden, ""},
	{broker.ErrQuota, http.StatusForbidden, "quota"},
	{broker.ErrNotFound, http.StatusNotFound, ""},
	{broker.ErrConflict, http.StatusConflict, ""},
	{broker.ErrGone, http.StatusGone, ""},
	{broker.ErrKeyReused, http.StatusUnprocessableEntity, ""},
	{broker.ErrBusy, http.StatusTooManyRequests, ""},
	{broker.ErrFull, http.StatusServiceUnavailable, "full"},
	{broker.ErrUnavailable, http.StatusServiceUnavailable, ""},
	{context.Canceled, http.StatusServiceUnavailable, ""},
	{context.DeadlineExceeded, http.StatusServiceUnavailable, ""},
}

// ProblemOf words a broker's refusal for a client. Any other error is not known, and passes for unavailable.
func ProblemOf(err error) (_ *Problem, known bool) {
	if problem, ok := errors.AsType[*Problem](err); ok {
		return problem, true
	}
	for _, r := range refusals {
		if !errors.Is(err, r.reason) {
			continue
		}
		problem := refuse(r.status, "%v", err)
		if r.code != "" {
			problem.Code = r.code
		}
		if d, ok := errors.AsType[*lang.Diagnostic](err); ok {
			problem.Detail, problem.Line, problem.Column, problem.Excerpt = d.Message, d.Line, d.Column, d.Excerpt
		}
		return problem, true
	}
	return refuse(http.StatusServiceUnavailable, "%v", err), false
}

// problemOf logs an error that it does not know, and keeps its text from the client.
func (c *call) problemOf(err error) *Problem {
	if problem, known := ProblemOf(err); known {
		return problem
	}
	c.Logger.Error("a request failed", "route", c.route.name, "error", err)
	return refuse(http.StatusInternalServerError, "the server failed; its log says why")
}

// statusClientLeft is only counted, by nginx's custom, so that a client that hangs up is no failure of the server.
const statusClientLeft = 499

func (c *call) fail(err error) {
	if c.status != 0 {
		// Only a broken connection can now tell the client that the body is not whole.
		c.Logger.Debug("an answer was cut short", "route", c.route.name, "error", err)
		panic(http.ErrAbortHandler)
	}
	problem := c.problemOf(err)
	switch problem.Status {
	case http.StatusUnauthorized:
		c.writer.Header().Set("WWW-Authenticate", `Bearer realm="hark"`)
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		wait, _ := broker.RetryAfter(err)
		c.writer.Header().Set("Retry-After", strconv.Itoa(max(1, int(wait.Seconds()))))
	}
	_ = c.answerWith(problem.Status, typeProblem, problem) // There is nobody left to tell.
	if errors.Is(err, context.Canceled) {
		c.status = statusClientLeft
	}
}
