package input

import (
	"bytes"
	"io"
	"slices"
	"time"

	"github.com/hark/hark/internal/event"
)

const (
	readSize = 64 << 10
	// patience is how long, in all, a live source is waited for while looking
	// further ahead than the next record.
	patience = 500 * time.Millisecond
)

// A buffer holds what has been read of a source and not yet consumed. Filling
// it may move the bytes, so callers keep offsets into data, not slices.
type buffer struct {
	data []byte
	// err is what ended the source.
	err error

	source  io.Reader
	storage []byte
	// complete is set if the source never waits for events to happen.
	complete bool
	waited   time.Duration
	// pending delivers a read that outlasted patience.
	pending chan readResult
	// unify turns each CR LF and each CR into LF.
	unify, afterCR bool
}

type readResult struct {
	data []byte
	err  error
}

func newBuffer(source io.Reader, complete bool) *buffer {
	return &buffer{source: source, complete: complete}
}

// readSome is Read, except that it never returns neither bytes nor an error.
func readSome(source io.Reader, into []byte) (int, error) {
	const attempts = 100
	for range attempts {
		if n, err := source.Read(into); n > 0 || err != nil {
			return n, err
		}
	}
	return 0, io.ErrNoProgress
}

func (b *buffer) consume(n int) { b.data = b.data[n:] }

// fill waits for more data, and returns false if there will be none.
func (b *buffer) fill() bool {
	for before := len(b.data); b.err == nil; {
		if b.pending != nil {
			b.receive(<-b.pending)
		} else {
			b.makeRoom()
			var n int
			n, b.err = readSome(b.source, b.data[before:cap(b.data)])
			b.extend(n)
		}
		if len(b.data) > before {
			return true
		}
	}
	return false
}

// fillSoon is fill, except that it also returns false once patience is spent.
func (b *buffer) fillSoon() bool {
	if b.complete || b.err != nil {
		return b.fill()
	}
	if b.waited >= patience {
		return false
	}
	if b.pending == nil {
		b.pending = make(chan readResult, 1)
		go func(source io.Reader, done chan<- readResult) {
			data := make([]byte, readSize)
			n, err := readSome(source, data)
			done <- readResult{data[:n], err}
		}(b.source, b.pending)
	}
	start := time.Now()
	defer func() { b.waited += time.Since(start) }()
	select {
	case result := <-b.pending:
		b.receive(result)
		return len(result.data) > 0
	case <-time.After(patience - b.waited):
		return false
	}
}

func (b *buffer) receive(result readResult) {
	b.pending, b.err = nil, result.err
	b.makeRoom()
	b.extend(copy(b.data[len(b.data):cap(b.data)], result.data))
}

// makeRoom leaves at least readSize bytes free behind data.
func (b *buffer) makeRoom() {
	if cap(b.data)-len(b.data) >= readSize {
		return
	}
	if needed := 2*len(b.data) + readSize; needed > cap(b.storage) {
		b.storage = slices.Grow([]byte(nil), needed+needed/4)
	}
	b.data = append(b.storage, b.data...)
}

func (b *buffer) extend(n int) {
	start := len(b.data)
	b.data = b.data[:start+n]
	if b.unify {
		b.unifyFrom(start)
	}
}

// unifyLineEnds makes LF the only line end, from the first unconsumed byte on.
func (b *buffer) unifyLineEnds() {
	b.unify = true
	b.unifyFrom(0)
}

func (b *buffer) unifyFrom(start int) {
	kept, rest := b.data[:start], b.data[start:]
	for len(rest) > 0 {
		if b.afterCR && rest[0] == '\n' {
			rest = rest[1:]
		}
		var line []byte
		line, rest, b.afterCR = bytes.Cut(rest, []byte{'\r'})
		if kept = append(kept, line...); b.afterCR {
			kept = append(kept, '\n')
		}
	}
	b.data = kept
}

// has waits until data holds n bytes, and returns false if it never will.
func (b *buffer) has(n int) bool {
	for len(b.data) < n {
		if !b.fill() {
			return false
		}
	}
	return true
}

// pastSpace returns the first byte from at on that is no white space, and its
// offset. The byte is 0 at the end of the source or of the longest event.
func (b *buffer) pastSpace(at int) (int, byte) {
	for limit := at + event.MaxBytes; at < limit && b.has(at+1); at++ {
		if c := b.data[at]; !isSpace(c) {
			return at, c
		}
	}
	return at, 0
}

// skipTo consumes everything before the first of some bytes, without holding
// on to it, and returns false if there is none.
func (b *buffer) skipTo(anyOf string) bool {
	for b.has(1) {
		if at := bytes.IndexAny(b.data, anyOf); at >= 0 {
			b.consume(at)
			return true
		}
		b.consume(len(b.data))
	}
	return false
}
