package lossy

import (
	"sync"
	"time"

	"github.com/hark/hark/internal/nudge"
	"github.com/hark/hark/internal/site/link/simulated"
)

// Line is one direction of a simulated path, in real time.
type Line struct {
	start time.Time
	wake  nudge.Nudge
	stop  chan struct{}
	done  sync.WaitGroup

	mutex   sync.Mutex
	transit simulated.Transit
}

// NewLine returns a line that hands each datagram to deliver when it arrives.
func NewLine(path Path, seed uint64, deliver func(datagram []byte)) *Line {
	l := &Line{
		start: time.Now(), wake: nudge.New(), stop: make(chan struct{}),
		transit: simulated.Transit{Wire: simulated.NewWire(path, seed)},
	}
	l.done.Go(func() { l.run(deliver) })
	return l
}

// Put sends a copy of datagram.
func (l *Line) Put(datagram []byte) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	before := l.transit.Next()
	if l.transit.Put(time.Since(l.start), datagram, 0); l.transit.Next() < before {
		l.wake.Send()
	}
}

// SetPath changes what happens to datagrams from now on.
func (l *Line) SetPath(path Path) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.transit.Path = path
}

// Close drops what is on its way. Call it once.
func (l *Line) Close() {
	close(l.stop)
	l.done.Wait()
}

func (l *Line) run(deliver func(datagram []byte)) {
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		l.mutex.Lock()
		datagram, arrived := l.transit.Take(time.Since(l.start))
		next := l.transit.Next()
		l.mutex.Unlock()
		if arrived {
			deliver(datagram)
			continue
		}
		timer.Reset(next - time.Since(l.start))
		select {
		case <-timer.C:
		case <-l.wake:
		case <-l.stop:
			return
		}
	}
}
