package peer

import (
	"log/slog"
	"maps"
	"sync"
	"time"
)

// Cause says why a peer or a packet was refused. It suits a metric's label.
type Cause string

// The causes of refusals.
const (
	WrongKey     Cause = "wrong_key"
	OtherVersion Cause = "other_version"
	SameSite     Cause = "same_site"
	Replayed     Cause = "replayed"
	Damaged      Cause = "damaged"
	Stranger     Cause = "stranger"
	Unfinished   Cause = "unfinished"
	Busy         Cause = "busy"
)

var explanations = map[Cause]string{
	WrongKey:     "the peer has another key",
	OtherVersion: "the peer speaks another version of the protocol",
	SameSite:     "the peer has this site's own name",
	Replayed:     "a packet came twice, or far too late",
	Damaged:      "a packet was damaged or forged",
	Stranger:     "a packet belongs to no connection",
	Unfinished:   "a handshake was begun and not finished",
	Busy:         "there are too many handshakes or connections",
}

// A refusal is the error of a handshake that was turned down.
type refusal struct {
	cause  Cause
	detail string
}

func (r refusal) Error() string {
	if r.detail == "" {
		return explanations[r.cause]
	}
	return explanations[r.cause] + ": " + r.detail
}

// logEvery is the least time between two log lines for one cause.
const logEvery = 10 * time.Second

// refusals counts every refusal, and logs a few.
type refusals struct {
	logger *slog.Logger

	mutex    sync.Mutex
	counts   map[Cause]uint64
	loggedAt map[Cause]time.Time
}

func newRefusals(logger *slog.Logger) *refusals {
	r := &refusals{logger: logger, counts: map[Cause]uint64{}, loggedAt: map[Cause]time.Time{}}
	for cause := range explanations {
		r.counts[cause] = 0
	}
	return r
}

func (r *refusals) add(address string, refused refusal) {
	r.mutex.Lock()
	r.counts[refused.cause]++
	total, due := r.counts[refused.cause], time.Since(r.loggedAt[refused.cause]) >= logEvery
	if due {
		r.loggedAt[refused.cause] = time.Now()
	}
	r.mutex.Unlock()
	if due {
		r.logger.Warn("site link refused", "cause", string(refused.cause), "reason", refused.Error(), "address", address, "total", total)
	}
}

func (r *refusals) snapshot() map[Cause]uint64 {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return maps.Clone(r.counts)
}
