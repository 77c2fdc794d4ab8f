package engine

import (
	"cmp"
	"errors"
	"iter"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/hark/hark/internal/costly/function"
	"github.com/hark/hark/internal/lang"
)

// SetFunction declares or changes a function. The engine closes the transport, also if this fails.
func (e *Engine) SetFunction(name string, definition function.Definition) error {
	f := function.New(lang.Normalized(name), definition, e.config.Report)
	e.changes.Lock()
	defer e.changes.Unlock()
	old, err := e.index.Catalog().Function(f.Name()), lang.CheckFunctionName(name)
	if e.closed.Load() {
		err = ErrClosed
	}
	if err == nil {
		err = e.index.SetFunction(f)
	}
	if err != nil {
		_ = f.Close() // It has done nothing, and the first error says more.
	} else if old != nil {
		e.retired.add(old)
	}
	return err
}

// DeleteFunction is DeleteTerm for a function.
func (e *Engine) DeleteFunction(name string) (found bool, err error) {
	name = lang.Normalized(name)
	e.changes.Lock()
	defer e.changes.Unlock()
	old := e.index.Catalog().Function(name)
	if found, err = e.index.DeleteFunction(name); found && err == nil {
		e.retired.add(old)
	}
	return found, err
}

// Functions yields the functions by name.
func (e *Engine) Functions() iter.Seq[*function.Function] { return e.index.Catalog().Functions() }

// A retirement holds the functions that have been replaced or deleted, for as long
// as an event that started before might still be calling them.
type retirement struct {
	mutex     sync.Mutex
	functions []retiree
	closed    Stats
}

type retiree struct {
	function *function.Function
	timer    *time.Timer
}

func (r *retirement) add(f *function.Function) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	grace := 6 * min(cmp.Or(f.Definition().Timeout, function.DefaultTimeout), math.MaxInt64/6)
	r.functions = append(r.functions, retiree{f, time.AfterFunc(max(grace, time.Minute), func() {
		_ = f.Close() // Nobody is left to tell.
		r.mutex.Lock()
		defer r.mutex.Unlock()
		r.closed.add(f)
		r.functions = slices.DeleteFunc(r.functions, func(other retiree) bool { return other.function == f })
	})})
}

func (r *retirement) stats() Stats {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	stats := r.closed
	for _, waiting := range r.functions {
		stats.add(waiting.function)
	}
	return stats
}

// closeFunctions closes all at once, as each may wait for a child to end.
func (e *Engine) closeFunctions() error {
	all := slices.Collect(e.Functions())
	e.retired.mutex.Lock()
	for _, waiting := range e.retired.functions {
		waiting.timer.Stop()
		all = append(all, waiting.function)
	}
	e.retired.mutex.Unlock()
	errs := make([]error, len(all))
	var closing sync.WaitGroup
	for i, f := range all {
		closing.Go(func() { errs[i] = f.Close() })
	}
	closing.Wait()
	return errors.Join(errs...)
}
