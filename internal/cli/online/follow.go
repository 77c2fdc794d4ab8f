package online

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/hark/hark/internal/broker/api"
	"github.com/hark/hark/internal/cli/output"
)

const (
	pageNotifications = 2000
	// pollSeconds is how long the server holds a request while the feed has no news.
	pollSeconds = "30"
	// mostLineBytes has room for the largest event with its bindings.
	mostLineBytes = 64 << 20
)

// Now is the cursor at the present end of any feed.
const Now = "end"

// A Follower prints notifications as they come.
type Follower struct {
	Server *Server
	// Format is JSON or Table.
	Format output.Format
	// Limit, unless 0, ends the run after so many notifications.
	Limit uint64

	// Missed is set if notifications may have been lost.
	Missed bool
	// Cursor is after all that Follow has printed. Set it to say where to start; "" is the oldest kept.
	Cursor string

	printed uint64
	table   *output.Printer
	layout  output.Layout
}

func (f *Follower) hasEnough() bool { return f.Limit > 0 && f.printed >= f.Limit }

// Follow reads a channel's feed, for ever or until it has caught up.
func (f *Follower) Follow(ctx context.Context, channel string, stopAtEnd bool) error {
	for isFirst := true; !f.hasEnough(); isFirst = false {
		limit := uint64(pageNotifications)
		if f.Limit > 0 {
			limit = min(limit, f.Limit-f.printed)
		}
		query := url.Values{"after": {f.Cursor}, "limit": {strconv.FormatUint(limit, 10)}}
		// The first answer comes at once, so that Now is a fixed place before a connection can break.
		if !isFirst && !stopAtEnd {
			query.Set("wait", pollSeconds)
		}
		var page struct {
			Notifications []jsontext.Value `json:"notifications"`
			Cursor        string           `json:"cursor"`
			Gap           bool             `json:"gap"`
		}
		err := f.Server.ask(ctx, call{method: http.MethodGet, path: "/v1/channels/" + segment(channel) + "/notifications", query: query}, &page)
		if err != nil {
			return err
		}
		if f.Cursor == Now {
			f.Server.Terminal.Say("hark: following %s from now on", channel)
		}
		if page.Gap {
			f.Missed = true
			f.Server.Terminal.Say("warning: there is a gap after %s: notifications may have been lost to retention or a restore", cmp.Or(f.Cursor, "the start"))
		}
		if err := f.print(page.Notifications); err != nil {
			return err
		}
		if f.Cursor = page.Cursor; stopAtEnd && len(page.Notifications) == 0 && !page.Gap {
			break
		}
	}
	return nil
}

// Watch prints what a query matches from now on. With calls, its functions are called.
func (f *Follower) Watch(ctx context.Context, query string, calls bool) error {
	request := call{method: http.MethodGet, path: "/v1/watch", query: url.Values{"query": {query}, "calls": {strconv.FormatBool(calls)}}}
	for {
		body, err := f.Server.open(ctx, request)
		if mistakes := mistakesIn(err); mistakes != nil {
			f.Server.report("query", diagnosticOf(mistakes[0]), false)
			return ErrMistakes
		} else if err != nil {
			return err
		}
		f.Server.Terminal.Say("hark: watching from now on")
		cause, err := f.readStream(body)
		_ = body.Close() // It was only read.
		if err = cmp.Or(err, ctx.Err()); err != nil || f.hasEnough() {
			return err
		}
		f.Missed = true
		f.Server.Terminal.Say("warning: %s; a watch cannot resume, so matches may be missed until it is back", cause)
		if err := sleep(ctx, longestPause/8); err != nil {
			return err
		}
	}
}

// readStream prints server-sent events, and returns why they ended. An error is not worth another try.
func (f *Follower) readStream(body io.Reader) (cause string, _ error) {
	lines := bufio.NewScanner(body)
	lines.Buffer(nil, mostLineBytes)
	var name string
	var data []byte
	for !f.hasEnough() && lines.Scan() {
		line := lines.Bytes()
		if rest, ok := bytes.CutPrefix(line, []byte("event: ")); ok {
			name = string(rest)
		} else if rest, ok := bytes.CutPrefix(line, []byte("data: ")); ok {
			data = append(data[:0], rest...)
		}
		// Only an empty line shows that the one before was whole.
		if len(line) > 0 || len(data) == 0 {
			continue
		}
		var err error
		switch name {
		case "":
			err = f.print([]jsontext.Value{data})
		case "warning":
			var warning api.Remark
			if err = json.Unmarshal(data, &warning); err == nil && !f.Missed {
				f.Server.report("query", diagnosticOf(warning), true)
			}
		case "problem":
			var problem api.Problem
			if err = json.Unmarshal(data, &problem); err == nil && (isPassing(problem.Status) || problem.Status == http.StatusGone) {
				return problem.Detail, nil
			}
			err = cmp.Or(err, errors.New(problem.Detail))
		}
		if name, data = "", data[:0]; err != nil {
			return "", err
		}
	}
	return "the connection broke", nil
}
