package window

import (
	"strings"
	"unique"
	"unsafe"

	"github.com/hark/hark/internal/notice"
)

// A Kept is the one copy of an event that all windows share. It goes when the
// last of them lets go of it.
type Kept struct {
	notice.Event
	// Ordinal numbers the events in the order of their arrival.
	Ordinal uint64
	labels  *labels
}

// Plain returns the event without touching it, as taking the field's address would. It has long left the cache.
func (k *Kept) Plain() *notice.Event { return (*notice.Event)(unsafe.Pointer(k)) }

// This compiles only while the event comes first.
var _ = [1]struct{}{}[unsafe.Offsetof(Kept{}.Event)]

// labels are what a later delivery needs, and only the arrival can work out.
type labels struct {
	keys []label
	// byName repeats keys once they are too many to go through.
	byName map[KeyName]string
	// bindings goes by subscription.
	bindings map[string]string
	first    [1]label
}

// A KeyName stands for the paths that make a key.
type KeyName = unique.Handle[string]

type label struct {
	name KeyName
	key  string
}

// Key returns the event's key of some name, or "" if that is unknown.
func (k *Kept) Key(name KeyName) string {
	if k.labels == nil {
		return ""
	}
	if k.labels.byName != nil {
		return k.labels.byName[name]
	}
	for _, l := range k.labels.keys {
		if l.name == name {
			return l.key
		}
	}
	return ""
}

func (k *Kept) withLabels() *labels {
	if k.labels == nil {
		k.labels = new(labels)
		k.labels.keys = k.labels.first[:0]
	}
	return k.labels
}

// SetKey notes a key for Key.
func (k *Kept) SetKey(name KeyName, key string) {
	const fewKeys = 32
	if key == "" || k.Key(name) != "" {
		return
	}
	l := k.withLabels()
	if l.keys = append(l.keys, label{name, key}); len(l.keys) <= fewKeys {
		return
	}
	if l.byName == nil {
		l.byName = make(map[KeyName]string)
	}
	for _, added := range l.keys[len(l.byName):] {
		l.byName[added.name] = added.key
	}
}

// Bindings returns those with which the event matched a subscription.
func (k *Kept) Bindings(subscription string) string {
	if k.labels == nil {
		return ""
	}
	return k.labels.bindings[subscription]
}

// SetBindings notes bindings for Bindings.
func (k *Kept) SetBindings(subscription, bindings string) {
	l := k.withLabels()
	if l.bindings == nil {
		l.bindings = make(map[string]string)
	}
	l.bindings[subscription] = bindings
}

// A Source is the event that is arriving. It is copied only if a window wants it.
type Source struct {
	event   *notice.Event
	ordinal uint64
	kept    *Kept
	// topic is the last one that was copied, which the next event mostly has too.
	topic string
}

// Start moves on to the next event, and refers to it until End.
func (s *Source) Start(event *notice.Event) { s.event, s.kept, s.ordinal = event, nil, s.ordinal+1 }

// End drops the reference to the event.
func (s *Source) End() { s.event, s.kept = nil, nil }

// Ordinal is that of the event at hand, from 1, or of the last one.
func (s *Source) Ordinal() uint64 { return s.ordinal }

// Resume goes on numbering after an ordinal.
func (s *Source) Resume(ordinal uint64) { s.ordinal = ordinal }

// Keep returns the copy of the event.
func (s *Source) Keep() *Kept {
	if s.kept == nil {
		s.copyEvent()
	}
	return s.kept
}

func (s *Source) copyEvent() {
	if s.topic != s.event.Topic {
		s.topic = strings.Clone(s.event.Topic)
	}
	var room []byte
	if len(s.event.Data) <= smallEvent {
		both := new(keptAndData)
		s.kept, room = &both.Kept, both.data[:0:len(s.event.Data)]
	} else {
		s.kept = new(Kept)
	}
	s.kept.Event = notice.Event{Topic: s.topic, Time: s.event.Time, Data: append(room, s.event.Data...), Seq: s.event.Seq}
	s.kept.Ordinal = s.ordinal
}

// A small event takes one allocation instead of two.
const smallEvent = 72

type keptAndData struct {
	Kept
	data [smallEvent]byte
}
