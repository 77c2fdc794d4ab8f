package rank

import (
	"unique"

	"github.com/hark/hark/internal/index"
	"github.com/hark/hark/internal/lang"
	"github.com/hark/hark/internal/notice"
	"github.com/hark/hark/internal/rank/band"
	"github.com/hark/hark/internal/rank/timers"
	"github.com/hark/hark/internal/rank/window"
	"github.com/hark/hark/internal/repeat"
)

// Put adds a stateful subscription with an empty window, in place of any with its id. If
// heir is not 0, it takes the repeat keys of that handle. The caller releases the old handle.
func (s *Stage) Put(id, text string, query *lang.Query, paused bool, heir uint32) error {
	grouped, err := s.joinsCrowd(text, query)
	if err != nil {
		return err
	}
	handle, err := s.PutAs(id, text, query, index.Role{Paused: paused, Grouped: grouped && !paused})
	if err == nil && heir != 0 && query.Repeats != nil {
		s.slots[handle].more.memory = s.slots[heir].more.memory
		s.watchKeys(handle)
	}
	return err
}

// PutAs is Put for a subscription that was saved with its role, whose handle it sets anew.
func (s *Stage) PutAs(id, text string, query *lang.Query, role index.Role) (handle uint32, err error) {
	role.Handle = s.newHandle()
	if err = s.fill(id, text, query, role); err != nil {
		s.Release(role.Handle)
	}
	return role.Handle, err
}

func (s *Stage) kindOf(query *lang.Query, role index.Role) kind {
	switch r := query.Ranking; {
	case role.Paused:
		return pausedKind
	case r == nil:
		return unrankedKind
	case r.Digest:
		return digestKind
	case s.backdates && r.Events == 0 && !r.Latest:
		return bandKind
	case r.Key != nil || r.HalfLife != 0:
		return keyedKind
	case role.Grouped:
		return memberKind
	}
	return slidingKind
}

// fill puts the record last, as that cannot be undone.
func (s *Stage) fill(id, text string, query *lang.Query, role index.Role) (err error) {
	kind := s.kindOf(query, role)
	if err = s.shape(role.Handle, kind, query); err != nil {
		return err
	}
	if role.Grouped = kind == memberKind; role.Grouped {
		err = s.join(role.Handle, text, query)
	}
	var watched *lane
	isAlarm := query.Repeats != nil && query.Repeats.Until != nil
	if kind != pausedKind && (isAlarm || query.Ranking != nil && query.Ranking.Latest) {
		watched, err = s.acquireLane(query.From)
	}
	if err != nil {
		return err
	}
	handle := role.Handle
	if kind == slidingKind && s.suitsShelf(text, query) {
		s.slots[handle].onShelf, s.usesShelf = s.shelf.New(query.Ranking.K), true
		role.Handle = onShelf | s.slots[handle].onShelf
	}
	stored, err := s.index.Put(id, text, query, role)
	if err != nil {
		if watched != nil {
			s.releaseLane(watched)
		}
		return err
	}
	at := &s.slots[handle]
	if at.id, at.score = stored.ID, stored.Parts.Score; at.more != nil {
		at.more.parts = stored.Parts
	}
	switch {
	case watched != nil && isAlarm:
		at.more.watch = acquireWatch(watched, stored.Parts.Repeat)
		at.more.allClear = s.acquireAllClear(at.more.watch, stored.Parts.Until, lang.HasCalls(query.Repeats.Until))
	case watched != nil:
		at.more.watch = acquireWatch(watched, stored.Parts.Key)
	case at.onShelf != 0:
		s.enterShelf(handle)
	}
	return nil
}

// shape fills in what a query says of a slot.
func (s *Stage) shape(handle uint32, kind kind, query *lang.Query) (err error) {
	at := &s.slots[handle]
	*at = slot{kind: kind, due: window.Never, hasRepeats: query.Repeats != nil, hasCalls: query.Calls != nil}
	if kind != slidingKind || at.hasRepeats {
		at.more = new(more)
	}
	if at.hasRepeats {
		at.more.memory, at.more.repeatName = repeat.New(query.Repeats.For, query.Repeats.Until != nil), unique.Make(repeatName(query))
	}
	r := query.Ranking
	if r == nil || kind == pausedKind {
		return nil
	}
	at.descending, at.onlyAboveZero, at.length = !r.Ascending, r.HalfLife != 0 || r.ByRelevance(), uint64(r.Period.Length)
	if r.Events != 0 {
		if at.counter, err = s.acquireLane(query.From); err != nil {
			return err
		}
		at.length = r.Events
	}
	if r.Key != nil {
		at.more.keyName = unique.Make(r.Key.Path.String())
	}
	switch kind {
	case slidingKind:
		at.sliding = window.NewSliding(r.K)
	case keyedKind:
		at.more.keyed, at.more.halfLife = window.NewKeyed(r.K, r.Latest), uint64(r.HalfLife)
	case bandKind:
		at.more.banded, at.more.halfLife = &banded{Band: band.New[bandedEvent](r.K), k: r.K, since: s.clock.now}, uint64(r.HalfLife)
	case digestKind:
		at.more.digest = window.NewDigest(window.DigestRules{K: r.K, Key: at.more.keyName, Repeat: at.more.repeatName, Latest: r.Latest})
		at.more.halfLife, at.more.schedule, at.more.start = uint64(r.HalfLife), r.Period, s.position(at)
	}
	return nil
}

// Release frees the state of a subscription whose record has left the index.
func (s *Stage) Release(handle uint32) {
	handle = s.slotOf(handle)
	old := s.slots[handle]
	s.slots[handle], s.free = slot{}, append(s.free, handle)
	owners := len(s.slots) - len(s.free)
	if owners == 1 {
		s.timed = timers.Queue{} // Without subscriptions the clock's position stands still, so these would never fire.
	}
	if old.counter != nil {
		owners = old.counter.uses
	}
	s.timersOf(&old).Sweep(owners, func(due uint64, owner uint32) bool {
		return s.slots[owner].due == due && s.slots[owner].counter == old.counter
	})
	if old.kind == shelfKind {
		s.leaveShelf(old.onShelf)
	}
	if old.onShelf != 0 {
		s.shelf.Free(old.onShelf)
	}
	if old.kind == memberKind && old.more.crowd != nil {
		s.leave(old.more.crowd, old.more.member)
	}
	if old.more != nil && old.more.watch != nil {
		if old.more.allClear != nil {
			s.useAllClear(old.more.watch, old.more.allClear, -1)
		}
		s.releaseWatch(old.more.watch)
	}
	if old.counter != nil {
		s.releaseLane(old.counter)
	}
}

// Members appends a subscription's members, or what its digest would deliver now.
func (s *Stage) Members(handle uint32, notes []notice.Notification) []notice.Notification {
	at := &s.slots[s.slotOf(handle)]
	var members []window.Delivery
	switch now := s.position(at); at.kind {
	case slidingKind:
		members = at.sliding.Members(handle, now, nil)
	case shelfKind:
		exported := s.shelf.Export(at.onShelf, now)
		members = exported.Members(handle, now, nil)
	case keyedKind:
		members = at.more.keyed.Members(handle, now, nil)
	case digestKind:
		members = at.more.digest.Pick(handle, s.heldBack(at.more), nil)
	case bandKind:
		members = at.more.banded.appendMembers(handle, nil)
	case memberKind:
		members = at.more.crowd.ranker.Members(at.more.member, now, nil)
	}
	for i := range members {
		notes = append(notes, at.notification(&members[i]))
	}
	return notes
}
