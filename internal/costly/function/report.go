package function

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"
)

// A Failure is the report of a call that failed.
type Failure struct {
	Function string
	Err      error // Its text is one short line that is safe to show.
}

func (f Failure) Error() string { return "function " + f.Function + ": " + f.Err.Error() }

func (f Failure) Unwrap() error { return f.Err }

// Up to reportsPerPeriod failures are reported in each period, and the start of
// a rest besides.
const (
	reportsPerPeriod = 3
	reportPeriod     = 30 * time.Second
	maxReportBytes   = 500
)

type reporter struct {
	function string
	report   func(error)

	mutex      sync.Mutex
	periodEnds time.Time
	reported   int // In this period.
	withheld   int // Since the last report.
}

func (r *reporter) fail(cause error) {
	if r.report == nil {
		return
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if now := time.Now(); !now.Before(r.periodEnds) {
		r.periodEnds, r.reported = now.Add(reportPeriod), 0
	}
	allowed := reportsPerPeriod
	if _, rests := errors.AsType[restError](cause); rests {
		allowed++
	}
	// A refusal would use up the reports that can say what is wrong.
	if r.reported >= allowed || errors.Is(cause, ErrResting) {
		r.withheld++
		return
	}
	// Through fmt, which survives the Error method of a nil pointer.
	text := Printable(fmt.Sprint(cause), maxReportBytes)
	if r.withheld > 0 {
		text += fmt.Sprintf(" (and %d more since the last report)", r.withheld)
	}
	r.reported, r.withheld = r.reported+1, 0
	r.report(Failure{r.function, shownError{text, cause}})
}

type shownError struct {
	text  string
	cause error
}

func (e shownError) Error() string { return e.text }
func (e shownError) Unwrap() error { return e.cause }

// Printable returns what a function said as one line that a terminal will only
// show, cut short after about limit bytes.
func Printable(text string, limit int) string {
	var line strings.Builder
	for _, r := range text {
		switch {
		case line.Len() >= limit:
			return line.String() + "…"
		case r == '\t':
			line.WriteByte(' ')
		case unicode.IsGraphic(r):
			line.WriteRune(r)
		default:
			line.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return line.String()
}
