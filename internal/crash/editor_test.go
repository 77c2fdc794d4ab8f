package crash

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
)

const termName = "high"

var plainQueries = []string{
	"FROM a WHERE x > 50",
	"x IS high",
	"FROM b WHERE x ~= 40 +- 30",
	"FROM a, b TOP 2 BY x PER 7 EVENTS",
	"WHERE x IS high TOP 3 PER 80ms",
	"FROM a TOP 2 DISTINCT key BY x ASC PER 900ms",
	"TOP 5 BY x PER 3s",
	"TOP 2 LATEST key BY x PER 600ms",
	"FROM b TOP 3 BY x EVERY 700ms",
	"TOP 3 BY x EVERY 23 EVENTS ONCE PER key FOR 500ms",
	"WHERE x > 20 ONCE PER key",
	"WHERE x > 40 ONCE PER key FOR 1s",
	"WHERE x > 70 ONCE PER key UNTIL x < 30",
}

// In these, $ stands for the channel's function.
var callingQueries = []string{
	"FROM a WHERE x > 50 AND $(n) AS ?answer AND ?answer > 30",
	"FROM b TOP 2 BY $(n) PER 9 EVENTS",
	"FROM a TOP 2 BY $(n) EVERY 400ms",
	"FROM a WHERE x > 60 ONCE PER key UNTIL $(n) < 40",
}

var (
	sharedChannels = []string{"c1", "c2", "c3", "c4"}
	// ids are also the names of their own channels.
	ids = strings.Fields("s0 s1 s2 s3 s4 s5 s6 s7 s8 s9 s10 s11")
)

func isRanked(query string) bool { return strings.Contains(query, "TOP") }

// An editor makes one change at a time, each sent until it is acknowledged.
type editor struct {
	*rand.Rand
	site          *site
	subscriptions map[string]subscription
	shape         string
	// doomed is the channel that will be deleted next. made is told of each channel.
	doomed string
	made   func(channel string)
	// edits are those that changed something.
	edits []string
}

// send accepts that a deletion which was tried before finds nothing.
func (e *editor) send(ctx context.Context, r request) error {
	a, err := e.site.insist(ctx, r)
	if err != nil || r.method == http.MethodDelete && a.status == http.StatusNotFound {
		return err
	}
	return a.decode(nil)
}

// setUp gives each channel subscriptions that stay, so that some state is as old as the log.
func (e *editor) setUp(ctx context.Context) error {
	err := e.changeTerm(ctx)
	for _, channel := range slices.Concat(sharedChannels, ids, callers) {
		if err == nil {
			err = e.makeChannel(ctx, channel)
		}
	}
	for i, query := range plainQueries {
		if err == nil {
			err = e.put(ctx, fmt.Sprint("lasting", i), subscription{Query: query, Channel: sharedChannels[i%len(sharedChannels)]})
		}
	}
	for i, query := range callingQueries {
		if channel := callers[i%len(callers)]; err == nil {
			err = e.put(ctx, fmt.Sprint("calling", i), subscription{Query: strings.ReplaceAll(query, "$", channel), Channel: channel})
		}
	}
	if err == nil {
		err = e.doomAnother(ctx)
	}
	return err
}

func (e *editor) makeChannel(ctx context.Context, id string) error {
	err := e.send(ctx, request{method: http.MethodPut, path: "/v1/channels/" + id, body: fmt.Sprintf(`{"calls": %t}`, slices.Contains(callers, id))})
	if err == nil {
		e.made(id)
	}
	return err
}

func pick(random *rand.Rand, choices []string) string { return choices[random.IntN(len(choices))] }

func (e *editor) edit(ctx context.Context) error {
	id := pick(e.Rand, ids)
	sub, exists := e.subscriptions[id]
	anyChannel := pick(e.Rand, append([]string{id, id, e.doomed}, sharedChannels...))
	switch choice := e.IntN(20); {
	case choice == 0:
		return e.changeTerm(ctx)
	case choice == 1:
		cut := 0.2 + e.Float64()/2
		e.edits = append(e.edits, fmt.Sprint("cut ", cut))
		return e.send(ctx, request{method: http.MethodPut, path: "/v1/settings", body: fmt.Sprintf(`{"min_degree": %v}`, cut)})
	case choice == 2:
		return e.eraseDoomed(ctx)
	case choice < 5 && exists:
		e.forget(id)
		return e.send(ctx, request{method: http.MethodDelete, path: "/v1/subscriptions/" + id})
	case choice < 8 && exists && !slices.Contains(callers, sub.Channel):
		sub.Channel = anyChannel
	case choice < 14 && exists:
		// This may also put the very same again.
		sub.Paused = !sub.Paused && e.IntN(3) > 0 && (!isRanked(sub.Query) || !strings.Contains(sub.Query, "ONCE PER"))
	case choice%4 == 0:
		channel := pick(e.Rand, callers)
		sub = subscription{Query: strings.ReplaceAll(pick(e.Rand, callingQueries), "$", channel), Channel: channel}
	default:
		sub = subscription{Query: pick(e.Rand, plainQueries), Channel: anyChannel}
	}
	return e.put(ctx, id, sub)
}

func (e *editor) put(ctx context.Context, id string, sub subscription) error {
	if e.subscriptions[id] != sub {
		e.subscriptions[id], e.edits = sub, append(e.edits, fmt.Sprint("put ", id, sub))
	}
	return e.send(ctx, putting(id, sub))
}

func (e *editor) forget(id string) {
	delete(e.subscriptions, id)
	e.edits = append(e.edits, "delete "+id)
}

func (e *editor) changeTerm(ctx context.Context) error {
	if shape := fmt.Sprintf("rising(%d, 90)", e.IntN(80)); shape != e.shape {
		e.shape, e.edits = shape, append(e.edits, "term "+shape)
	}
	return e.send(ctx, request{method: http.MethodPut, path: "/v1/terms/" + termName, body: fmt.Sprintf(`{"shape": %q}`, e.shape)})
}

func (e *editor) eraseDoomed(ctx context.Context) error {
	for _, id := range slices.Sorted(maps.Keys(e.subscriptions)) {
		if e.subscriptions[id].Channel == e.doomed {
			e.forget(id)
		}
	}
	e.edits = append(e.edits, "erase "+e.doomed)
	if err := e.send(ctx, request{method: http.MethodDelete, path: "/v1/channels/" + e.doomed}); err != nil {
		return err
	}
	return e.doomAnother(ctx)
}

func (e *editor) doomAnother(ctx context.Context) error {
	e.doomed = fmt.Sprint("doomed", len(e.edits))
	return e.makeChannel(ctx, e.doomed)
}
