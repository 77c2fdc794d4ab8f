package deliver

import (
	"container/list"
	"sync"
	"time"
)

const (
	defaultPlaces = 32
	// placeBytes is how much of a batch one place stands for. A larger one takes more places.
	placeBytes = 256 << 10
	// maxLoading bounds a lane's attempts that are reading their feeds, which takes the time of matching.
	maxLoading = 4
	// ownerShare is how many places an owner may hold for each that is free: three quarters of all, if it is alone.
	ownerShare = 3
)

// lanes are those of one kind. A channel whose last attempt failed or was slow never waits in the same one as the healthy.
type lanes struct{ healthy, troubled lane }

func newLanes(sender Sender) *lanes {
	places := defaultPlaces
	if bounded, ok := sender.(Bounded); ok {
		places = max(1, bounded.Places())
	}
	return &lanes{lane{places: places, owners: make(map[string]*owner)}, lane{places: places, pause: troubledPause, owners: make(map[string]*owner)}}
}

// A lane starts jobs while it has places, for one owner after another.
type lane struct {
	places int
	// pause comes before each job while many are under way.
	pause time.Duration

	mutex          sync.Mutex
	taken, loading int
	// owners has those with a job, and turns those of them with one that waits.
	owners map[string]*owner
	turns  list.List
	// drained is set by close.
	drained chan struct{}
}

type owner struct {
	name    string
	taken   int
	waiting []job
}

// A job must release its place.
type job interface{ run(*place) }

// A place is what one job holds of a lane.
type place struct {
	lane    *lane
	owner   *owner
	size    int
	loading bool
}

func (l *lane) add(name string, j job) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	o := l.owners[name]
	if o == nil {
		o = &owner{name: name}
		l.owners[name] = o
	}
	if o.waiting = append(o.waiting, j); len(o.waiting) == 1 {
		l.turns.PushBack(o)
	}
	l.start()
}

func (l *lane) start() {
	for passed := 0; passed < l.turns.Len() && l.taken < l.places && l.loading < maxLoading && l.drained == nil; {
		turn := l.turns.Front()
		o := turn.Value.(*owner)
		if l.turns.MoveToBack(turn); o.taken >= ownerShare*(l.places-l.taken) {
			passed++
			continue
		}
		j := o.waiting[0]
		if o.waiting[0], o.waiting = nil, o.waiting[1:]; len(o.waiting) == 0 {
			o.waiting = nil
			l.turns.Remove(turn)
		}
		o.taken, l.taken, l.loading, passed = o.taken+1, l.taken+1, l.loading+1, 0
		go j.run(&place{l, o, 1, true})
	}
}

// loaded tells the lane that the job has read a batch of so many bytes.
func (p *place) loaded(bytes int) { p.resize(1 + bytes/placeBytes) }

func (p *place) release() { p.resize(0) }

func (p *place) resize(size int) {
	l, o := p.lane, p.owner
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if p.loading {
		l.loading--
	}
	o.taken, l.taken, p.size, p.loading = o.taken+size-p.size, l.taken+size-p.size, size, false
	if o.taken == 0 && o.waiting == nil {
		delete(l.owners, o.name)
	}
	if l.start(); l.drained != nil && l.taken == 0 {
		close(l.drained)
	}
}

// close starts no more jobs, and returns what tells when all have ended.
func (l *lane) close() <-chan struct{} {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.drained == nil {
		if l.drained = make(chan struct{}); l.taken == 0 {
			close(l.drained)
		}
	}
	return l.drained
}

func (l *lane) inUse() int {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.taken
}
