package engine

import (
	"strings"

	"github.com/hark/hark/internal/eventbridge"
	"github.com/hark/hark/internal/index"
	"github.com/hark/hark/internal/lang"
)

// Subscribe adds a subscription, or replaces one atomically, which stays paused if it was.
// The same text again keeps its window and repeat keys. A mistake is a *lang.Diagnostic.
func (e *Engine) Subscribe(id, text string) error {
	return lang.LendQuery(text, e.index.Catalog().Declared(), func(query *lang.Query) error { return e.put(id, text, query) })
}

// topicMark comes before each topic that a pattern's text is stored with. Neither JSON nor a topic can hold it.
const topicMark = "\x00"

// SubscribePattern is Subscribe for an EventBridge pattern. Topics, which the caller has checked, act as a query's FROM.
func (e *Engine) SubscribePattern(id string, pattern []byte, topics ...string) error {
	query, err := eventbridge.Parse(pattern)
	if err != nil {
		return err
	}
	query.From = topics
	return e.put(id, strings.Join(append([]string{string(pattern)}, topics...), topicMark), query)
}

// Check parses a query with the engine's terms and functions.
func (e *Engine) Check(text string) (*lang.Query, error) {
	names := e.index.Catalog()
	query, err := lang.ParseQuery(text, names.Declared())
	if err != nil {
		return nil, err
	}
	return query, names.CheckNames(text, query)
}

func (e *Engine) put(id, text string, query *lang.Query) error {
	if e.closed.Load() {
		return ErrClosed
	}
	if err := lang.CheckID(id); err != nil {
		return err
	}
	e.changes.Lock()
	defer e.changes.Unlock()
	old := e.findUnlessPlain(id)
	if old.Role.Handle != 0 && old.Text == text {
		return nil
	}
	return e.replace(id, text, query, old.Role.Paused, old.Role.Handle, 0)
}

// findUnlessPlain spares an engine whose subscriptions have no role the search.
func (e *Engine) findUnlessPlain(id string) index.Subscription {
	if e.paused > 0 || e.index.Stateful() {
		if old, found := e.index.Find(id); found {
			return old
		}
	}
	return index.Subscription{}
}

// replace frees the state of the handle old. The repeat keys of heir go on, unless that is 0.
func (e *Engine) replace(id, text string, query *lang.Query, paused bool, old, heir uint32) (err error) {
	if old != 0 || query.IsStateful() {
		e.state.Lock()
		defer e.state.Unlock()
		e.catchUp()
	}
	if query.IsStateful() {
		err = e.stage.Put(id, text, query, paused, heir)
	} else {
		_, err = e.index.Put(id, text, query, index.Role{Paused: paused})
	}
	if err == nil && old != 0 {
		e.stage.Release(old)
	}
	return err
}

// Unsubscribe removes a subscription, and reports whether there was one.
func (e *Engine) Unsubscribe(id string) bool {
	if lang.CheckID(id) != nil {
		return false
	}
	e.changes.Lock()
	defer e.changes.Unlock()
	old := e.findUnlessPlain(id)
	if old.Role.Paused {
		e.paused--
	}
	if old.Role.Handle != 0 {
		e.state.Lock()
		defer e.state.Unlock()
		defer e.stage.Release(old.Role.Handle)
	}
	return e.index.Delete(id)
}

// SetPaused stops or resumes a subscription, and reports whether there is one. While paused it
// sees no events. It resumes with its repeat keys and an empty window.
func (e *Engine) SetPaused(id string, paused bool) (found bool, err error) {
	e.changes.Lock()
	defer e.changes.Unlock()
	old, found := e.index.Find(id)
	if !found || old.Role.Paused == paused {
		return found, nil
	}
	err = withQuery(&old, func(query *lang.Query) error {
		return e.replace(id, old.Text, query, paused, old.Role.Handle, old.Role.Handle)
	})
	if err == nil && paused {
		e.paused++
	} else if err == nil {
		e.paused--
	}
	return true, err
}

// withQuery parses a subscription as it was parsed when it was put. No query starts as a pattern does.
func withQuery(s *index.Subscription, use func(*lang.Query) error) error {
	if !strings.HasPrefix(strings.TrimLeft(s.Text, "\uFEFF \t\r\n"), "{") {
		return lang.LendQuery(s.Text, s.Declared(), use)
	}
	pattern, topics, isBound := strings.Cut(s.Text, topicMark)
	query, err := eventbridge.Parse([]byte(pattern))
	if err != nil {
		return err
	}
	if isBound {
		query.From = strings.Split(topics, topicMark)
	}
	return use(query)
}

// Query returns a subscription's query or pattern as it was given, the latter with its topics.
func (e *Engine) Query(id string) (text string, found bool) {
	if s, found := e.index.Find(id); found {
		return s.Text, true
	}
	return "", false
}

// Members returns the current k best of a subscription, or what its digest would
// deliver now, and reports whether there is such a subscription.
func (e *Engine) Members(id string) (members []Notification, found bool) {
	e.state.Lock()
	defer e.state.Unlock()
	s, found := e.index.Find(id)
	if found && s.Role.Handle != 0 {
		members = e.stage.Members(s.Role.Handle, nil)
	}
	return members, found
}
