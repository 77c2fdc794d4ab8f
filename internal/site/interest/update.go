// Package interest decides which events cross from one site to another. It has no network or clock.
//
// At the home site, a Tracker keeps a summary of what the subscriptions could match. At each origin, a
// Selector holds a copy of it, and picks from the events born there. A summary may let too much through,
// and never too little. It holds filters, and no ids or owners.
package interest

import (
	"errors"
	"fmt"
	"slices"

	"github.com/hark/hark/internal/wire"
)

const (
	// MaxMessageBytes bounds each message of an update.
	MaxMessageBytes = pieceBytes + 16
	// MaxUpdateBytes bounds all of them together.
	MaxUpdateBytes = 24 << 20

	pieceBytes = 256 << 10
	format     = 1
)

// ErrOutOfStep is the error for changes to a summary that the Selector does not have.
// The cure is a Tracker.Update since the Selector's Version.
var ErrOutOfStep = errors.New("the changes are to another version of the summary")

// A Version names one state of a summary. The zero value stands for none.
type Version struct {
	// Series is drawn anew whenever the summary is made anew, and Length counts the bytes of changes since.
	Series, Length uint64
	// Step is a step of the home's log. The summary covers every subscription that was there after it.
	Step uint64
}

// Encode writes the version for DecodeVersion.
func (v Version) Encode(e *wire.Encoder) {
	e.Uint(v.Series)
	e.Uint(v.Length)
	e.Uint(v.Step)
}

// DecodeVersion reads a version.
func DecodeVersion(d *wire.Decoder) Version { return Version{d.Uint(), d.Uint(), d.Uint()} }

// An update is the version that it starts from (zero for a whole summary), the one that it leads to, and then any number of these.
const (
	addEntry = iota + 1
	dropEntry
	addTable
	addRows
)

// split cuts an update into messages, each with the format, its number and how many follow.
func split(update []byte) (messages [][]byte) {
	last := (len(update) - 1) / pieceBytes
	for piece := range slices.Chunk(update, pieceBytes) {
		var e wire.Encoder
		e.Uint(format)
		e.Count(len(messages))
		e.Count(last - len(messages))
		messages = append(messages, append(e.Data, piece...))
	}
	return messages
}

// An assembly joins what split has cut.
type assembly struct {
	data []byte
	next uint64
}

// add returns the update once it is complete. A first message drops any that was not.
func (a *assembly) add(message []byte) (update []byte, complete bool, err error) {
	d := wire.Decoder{Data: message}
	if found := d.Uint(); d.Err == nil && found != format {
		return nil, false, fmt.Errorf("the summary has format %d, and this version of hark reads format %d", found, format)
	}
	number, following, sofar := d.Uint(), d.Uint(), *a
	if *a = (assembly{}); number == 0 {
		sofar = assembly{}
	}
	if !d.Check(len(sofar.data)+len(d.Data) <= MaxUpdateBytes) {
		return nil, false, d.Err
	}
	if number != sofar.next {
		return nil, false, ErrOutOfStep
	}
	if sofar.data = append(sofar.data, d.Data...); following > 0 {
		*a = assembly{sofar.data, number + 1}
	}
	return sofar.data, following == 0, nil
}
