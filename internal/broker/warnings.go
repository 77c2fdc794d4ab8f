package broker

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hark/hark/internal/audit"
	"github.com/hark/hark/internal/lang"
	"github.com/hark/hark/internal/spelling"
)

const (
	// maxJudgedBytes bounds the events that are looked at for one query.
	maxJudgedBytes = 128 << 10
	// Of a bulk with more than smallBulk subscriptions, only the first few are judged by events.
	smallBulk, judgedOfLargeBulk = 100, 10
	// unsaved stands for the id of a trial.
	unsaved = "this query"
)

// An inquiry finds what a query asks for and some events never offered.
type inquiry struct {
	id    string
	query *lang.Query
	// fields hears of the events on the query's topics.
	fields        *audit.Audit
	fitted, heard bool
	// others are some of the topics that are not the query's.
	others []string
}

func newInquiry(id string, query *lang.Query) *inquiry {
	q := &inquiry{id: id, query: query, fields: audit.New()}
	q.fields.Expect(id, query)
	q.fields.Seal()
	return q
}

// observe takes an event on the query's topics.
func (q *inquiry) observe(topic string, data []byte) {
	q.fitted, q.heard = true, true
	q.fields.Observe(topic, data)
}

// passOver takes a topic that is not the query's, and that the caller may see.
func (q *inquiry) passOver(topic string) {
	const enough = 64
	if !q.fitted && len(q.others) < enough && !slices.Contains(q.others, topic) {
		q.others = append(q.others, strings.Clone(topic))
	}
}

// warnings blames no field unless there was an event on the query's topics.
func (q *inquiry) warnings(preface string) (warnings []*lang.Diagnostic) {
	judge := q.fields
	switch {
	case q.heard:
	case q.fitted || q.others == nil || q.query.From == nil:
		return nil
	default:
		judge = audit.New()
		judge.Expect(q.id, &lang.Query{From: q.query.From})
		judge.Seal()
		// Only the first few are named.
		if nearest, found := spelling.Nearest(q.query.From[0], q.others); found {
			judge.Observe(nearest, nil)
		}
		for _, topic := range q.others {
			judge.Observe(topic, nil)
		}
	}
	for _, message := range judge.Warnings() {
		warnings = append(warnings, &lang.Diagnostic{Message: preface + message})
	}
	return warnings
}

// doubts judges some queries by the recent events that the token may see, and reports the warnings of each that has any.
func (s *Session) doubts(ctx context.Context, specs []SubscriptionSpec, report func(index int, warnings []*lang.Diagnostic)) {
	if len(specs) > smallBulk {
		specs = specs[:judgedOfLargeBulk]
	}
	b := s.broker
	if len(specs) == 0 || b.ledger.View().Seq == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, settleTime)
	defer cancel()
	b.recent.Lock()
	defer b.recent.Unlock()
	b.recent.catchUp(ctx, b.ledger)
	samples := b.recent.latestFirst(s.grant.Covers)
	for i := 0; i < len(specs) && len(samples) > 0; i++ {
		// A dry run's query may use a term or a function that is not stored.
		query, err := b.catalog().Parse(specs[i].Query, specs[i].IsPattern)
		if err != nil {
			continue
		}
		q := newInquiry(specs[i].ID, query)
		q.fitted = b.recent.overflowed // Its topic may be one that found no room.
		q.examine(samples)
		if warnings := q.warnings("judging by recent events, "); warnings != nil {
			report(i, warnings)
		}
	}
}

// examine takes the topics in turns, so that each has its say within the bound.
func (q *inquiry) examine(samples []*topicSample) {
	var own []*topicSample
	for _, sample := range samples {
		if fitsAny(q.query.From, sample.name) {
			own, q.fitted = append(own, sample), true
		} else {
			q.passOver(sample.name)
		}
	}
	room := maxJudgedBytes
	for age := range sampledEvents {
		for _, sample := range own {
			if data := sample.event(age); data != nil {
				if q.observe(sample.name, data); !q.fields.InDoubt() {
					return
				}
				if room -= len(data); room < 0 {
					// A topic that has had no turn may have what is missing.
					q.heard = age > 0 || sample == own[len(own)-1]
					return
				}
			}
		}
	}
}

// warnings returns the trial's own, and one if it has functions that are not called.
func (x *scratch) warnings() []*lang.Diagnostic {
	if x.calls || len(x.query.Functions) == 0 {
		return slices.Clip(x.query.Warnings)
	}
	return slices.Concat(x.query.Warnings, []*lang.Diagnostic{uncalled(x.query.Functions[0], unsaved)})
}

func uncalled(function, user string) *lang.Diagnostic {
	return &lang.Diagnostic{Message: fmt.Sprintf("the function %s (used by %s) is not called without calls=true, so its result is unknown and matches may be missing", function, user)}
}
