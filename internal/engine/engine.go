// Package engine joins the stages that an event goes through: the index, the
// costly functions, and the windows and repeats. The public package wraps it. The
// commands and the broker use it directly, for its two-step publishing.
package engine

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"sync"
	"sync/atomic"

	"github.com/hark/hark/internal/costly/planner"
	"github.com/hark/hark/internal/event"
	"github.com/hark/hark/internal/index"
	"github.com/hark/hark/internal/index/plan"
	"github.com/hark/hark/internal/notice"
	"github.com/hark/hark/internal/rank"
	"github.com/hark/hark/internal/rank/crowds"
)

// These types are those of the stages.
type (
	Event        = notice.Event
	Notification = notice.Notification
	Limits       = rank.Limits
)

// The defaults of Limits.
const (
	DefaultWindowEvents = 1_000_000
	DefaultWindowBytes  = 1 << 30
	DefaultRepeatKeys   = 1_000_000
)

// A Config's zero limits stand for the defaults.
type Config struct {
	MinDegree float64
	Limits    Limits
	// These replace the engine's own algorithms, for comparison, where they are set. Package published has them.
	TopicIndex func() plan.Structure
	Planner    func() planner.Planner
	Ranker     crowds.Algorithm
	// Backdating gives sliding time windows the slower kind that Backdate reaches. A snapshot needs the same again.
	Backdating bool
	// Report, unless nil, is told of functions that fail and of limits that are reached.
	// It may be called from several goroutines, and must not use the engine.
	Report func(error)
}

// An Engine is safe for concurrent use.
type Engine struct {
	index  *index.Index
	config Config
	closed atomic.Bool
	// prepared holds *Prepared.
	prepared sync.Pool

	_ [64]byte
	// latest is the latest time of an event, in Unix nanoseconds. It keeps the
	// clock for stateless events, which take no lock.
	latest atomic.Int64
	_      [64]byte

	// changes lets one change run at a time, and guards what follows it. It is taken before state.
	changes sync.Mutex
	paused  int
	retired retirement
	// terms holds each shape as it was spelled.
	terms map[string]string

	// state guards the stage. No record with a handle is put or deleted without it.
	state sync.Mutex
	stage *rank.Stage
	// reported is how much had been given up at the limits when that was last reported.
	reported struct{ events, keys uint64 }
}

// ErrClosed is the error of an Engine after Close.
var ErrClosed = errors.New("hark: the engine is closed")

// New returns an engine without subscriptions.
func New(config Config) (*Engine, error) {
	if err := CheckDegree(config.MinDegree); err != nil {
		return nil, err
	}
	var topics plan.Structure
	if config.TopicIndex != nil {
		topics = config.TopicIndex()
	}
	if config.Planner == nil {
		config.Planner = planner.New
	}
	limits := &config.Limits
	*limits = Limits{
		Events: cmp.Or(limits.Events, DefaultWindowEvents), Bytes: cmp.Or(limits.Bytes, DefaultWindowBytes), Keys: cmp.Or(limits.Keys, DefaultRepeatKeys),
	}
	e := &Engine{index: index.New(topics), config: config, terms: make(map[string]string)}
	if e.stage = rank.New(e.index, config.Ranker, *limits); config.Backdating {
		e.stage.AllowBackdating()
	}
	e.prepared.New = func() any { return &Prepared{engine: e} }
	e.latest.Store(math.MinInt64)
	e.index.SetMinDegree(config.MinDegree)
	return e, nil
}

// CheckDegree returns an error unless a degree is from 0 to 1.
func CheckDegree(degree float64) error {
	if degree >= 0 && degree <= 1 {
		return nil
	}
	return fmt.Errorf("a degree is from 0 to 1, not %v", degree)
}

// Len returns the number of subscriptions.
func (e *Engine) Len() int { return e.index.Len() }

// Stateful reports whether some subscription ranks or has ONCE PER, so that the order of events matters.
func (e *Engine) Stateful() bool { return e.index.Stateful() }

// Paths returns the paths that subscriptions use, and those on the way to them. A removed subscription's may linger for a while.
func (e *Engine) Paths() []event.Path { return e.index.Paths() }

// Compact brings matching to full speed at once.
func (e *Engine) Compact() { e.index.Compact() }

// Close stops the functions, and waits for the work in the background to end.
func (e *Engine) Close() error {
	e.closed.Store(true)
	e.changes.Lock()
	defer e.changes.Unlock()
	err := e.closeFunctions()
	e.index.Settle()
	return err
}
