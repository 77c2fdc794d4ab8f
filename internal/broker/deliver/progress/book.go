// Package progress is the stored record of a partition's pushes: how far each
// feed has been sent, the recent attempts, and the dead letters.
//
// All is keyed by feed, and holds places rather than positions of the output.
// So a channel's entries mean the same in any partition.
package progress

import (
	"encoding/binary"
	"iter"
	"slices"
	"time"

	"github.com/hark/hark/internal/broker/catalog"
	"github.com/hark/hark/internal/broker/table"
	"github.com/hark/hark/internal/intern"
	"github.com/hark/hark/internal/wire"
)

// Each key is one of these, and then a feed. Attempts add their time, and letters their number.
const attemptKeys, channelKeys, letterKeys = 'a', 'c', 'l'

const feedKeyBytes, numberedKeyBytes = 9, 17

// A Book is the progress of one partition. The zero value is empty. It is not safe for concurrent use.
type Book struct {
	Marks

	entries table.Table
	// changed has the keys that the next record must have.
	changed map[string]struct{}
	scratch wire.Encoder

	// The rest follows from the entries.
	counts                       Counts
	failing                      map[catalog.Feed]time.Time
	channels, attempts           int
	entryBytes, totalLetterBytes int
}

func feedKey(kind byte, feed catalog.Feed) string {
	var room [feedKeyBytes]byte
	return string(binary.BigEndian.AppendUint64(append(room[:0], kind), uint64(feed)))
}

func numberedKey(kind byte, feed catalog.Feed, number uint64) string {
	return string(binary.BigEndian.AppendUint64([]byte(feedKey(kind, feed)), number))
}

func numberAt(key string) uint64 { return binary.BigEndian.Uint64(intern.Bytes(key)) }

func decoder(value string) *wire.Decoder { return &wire.Decoder{Data: intern.Bytes(value)} }

// file sets an entry, or deletes it for an empty value. It reports whether the entry is sound.
func (b *Book) file(key string, value []byte) bool {
	if before, found := b.entries.Get(key); found {
		b.account(key, decoder(before), -1)
	}
	if len(value) == 0 {
		b.entries.Delete(key)
		return true
	}
	b.entries.Set(key, value)
	return b.account(key, &wire.Decoder{Data: value}, 1)
}

// account adds an entry to the sums, or with a sign of -1 takes it out.
func (b *Book) account(key string, d *wire.Decoder, sign int) bool {
	b.entryBytes += sign * (len(key) + len(d.Data))
	switch {
	case len(key) == numberedKeyBytes && key[0] == attemptKeys:
		b.attempts += sign
	case len(key) == numberedKeyBytes && key[0] == letterKeys:
		letter := decodeLetter(d, 0)
		b.totalLetterBytes += sign * letter.Size()
	case len(key) == feedKeyBytes && key[0] == channelKeys:
		feed, channel := catalog.Feed(numberAt(key[1:])), decodeChannel(d)
		if b.channels += sign; sign < 0 {
			b.counts = b.counts.minus(channel.Counts)
			delete(b.failing, feed)
		} else if b.counts = b.counts.Plus(channel.Counts); channel.Failures > 0 {
			if b.failing == nil {
				b.failing = make(map[catalog.Feed]time.Time)
			}
			b.failing[feed] = channel.Since
		}
	default:
		return false
	}
	return d.Err == nil
}

// set changes an entry. A nil encode deletes it.
func (b *Book) set(key string, encode func(*wire.Encoder)) {
	const keptBytes = 4 << 10
	if b.scratch.Data = b.scratch.Data[:0]; encode != nil {
		encode(&b.scratch)
	}
	if b.file(key, b.scratch.Data); len(b.scratch.Data) > keptBytes {
		b.scratch.Data = nil
	}
	if b.changed == nil {
		b.changed = make(map[string]struct{})
	}
	b.changed[key] = struct{}{}
}

// Channel finds a feed's progress.
func (b *Book) Channel(feed catalog.Feed) (Channel, bool) {
	value, found := b.entries.Get(feedKey(channelKeys, feed))
	if !found {
		return Channel{}, false
	}
	return decodeChannel(decoder(value)), true
}

// SetChannel stores a feed's progress. With nothing waiting, its Cursor becomes the end of Counted.
func (b *Book) SetChannel(feed catalog.Feed, channel *Channel) {
	b.set(feedKey(channelKeys, feed), channel.encode)
}

// Channels yields the feeds after one, in order. The book must not be changed meanwhile.
func (b *Book) Channels(after catalog.Feed) iter.Seq2[catalog.Feed, Channel] {
	return func(yield func(catalog.Feed, Channel) bool) {
		for key, value := range b.entries.Scan(string(channelKeys), feedKey(channelKeys, after)[1:]) {
			if !yield(catalog.Feed(numberAt(key)), decodeChannel(decoder(value))) {
				return
			}
		}
	}
}

// Retire removes all of a feed, but for its part in the totals.
func (b *Book) Retire(feed catalog.Feed) {
	if channel, found := b.Channel(feed); found {
		channel.Dead += channel.Waiting()
		b.Retired = b.Retired.Plus(channel.Counts)
		for key := range b.entriesOf(feed) {
			b.set(key, nil)
		}
	}
}

// Adopt copies all of a feed from another book.
func (b *Book) Adopt(from *Book, feed catalog.Feed) {
	for key, value := range from.entriesOf(feed) {
		b.set(key, func(e *wire.Encoder) { e.Data = append(e.Data, value...) })
	}
}

func (b *Book) entriesOf(feed catalog.Feed) map[string]string {
	all := make(map[string]string)
	if value, found := b.entries.Get(feedKey(channelKeys, feed)); found {
		all[feedKey(channelKeys, feed)] = value
	}
	for _, prefix := range []string{feedKey(attemptKeys, feed), feedKey(letterKeys, feed)} {
		for rest, value := range b.entries.Scan(prefix, "") {
			all[prefix+rest] = value
		}
	}
	return all
}

// Len returns the number of channels.
func (b *Book) Len() int { return b.channels }

// Totals returns the counts of all channels, the retired ones too.
func (b *Book) Totals() Counts { return b.counts.Plus(b.Retired) }

// Failing returns since when each failing channel has been so. The map is the book's own.
func (b *Book) Failing() map[catalog.Feed]time.Time { return b.failing }

// The most attempts that are kept. The oldest go first.
const (
	MaxChannelAttempts = 20
	MaxBookAttempts    = 25_000
)

// AddAttempt keeps an attempt.
func (b *Book) AddAttempt(feed catalog.Feed, attempt *Attempt) {
	count, oldest, number := 0, uint64(0), uint64(attempt.Time.UnixNano())
	for rest := range b.entries.Scan(feedKey(attemptKeys, feed), "") {
		if count++; count == 1 {
			oldest = numberAt(rest)
		}
		number = max(number, numberAt(rest)+1) // Clocks step back, and differ between nodes.
	}
	if count >= MaxChannelAttempts {
		b.set(numberedKey(attemptKeys, feed, oldest), nil)
	}
	if b.set(numberedKey(attemptKeys, feed, number), attempt.encode); b.attempts > MaxBookAttempts {
		b.thinAttempts()
	}
}

// thinAttempts drops a tenth at once, as finding the oldest takes a pass over all.
func (b *Book) thinAttempts() {
	byAge := make([][2]uint64, 0, b.attempts)
	for rest := range b.entries.Scan(string(attemptKeys), "") {
		byAge = append(byAge, [2]uint64{numberAt(rest[8:]), numberAt(rest)})
	}
	slices.SortFunc(byAge, func(x, y [2]uint64) int { return slices.Compare(x[:], y[:]) })
	for _, old := range byAge[:len(byAge)/10] {
		b.set(numberedKey(attemptKeys, catalog.Feed(old[1]), old[0]), nil)
	}
}

// Attempts returns a feed's, the latest first.
func (b *Book) Attempts(feed catalog.Feed) (attempts []Attempt) {
	for rest, value := range b.entries.Scan(feedKey(attemptKeys, feed), "") {
		attempts = append(attempts, decodeAttempt(decoder(value), numberAt(rest)))
	}
	slices.Reverse(attempts)
	return attempts
}

// SetLetter keeps a dead letter.
func (b *Book) SetLetter(feed catalog.Feed, letter *Letter) {
	b.set(numberedKey(letterKeys, feed, letter.Number), letter.encode)
}

// DeleteLetter removes a dead letter.
func (b *Book) DeleteLetter(feed catalog.Feed, number uint64) {
	b.set(numberedKey(letterKeys, feed, number), nil)
}

// Letters yields a feed's dead letters after a number, in order. The book must not be changed meanwhile.
func (b *Book) Letters(feed catalog.Feed, after uint64) iter.Seq[Letter] {
	return func(yield func(Letter) bool) {
		for rest, value := range b.entries.Scan(feedKey(letterKeys, feed), numberedKey(letterKeys, feed, after)[feedKeyBytes:]) {
			if !yield(decodeLetter(decoder(value), numberAt(rest))) {
				return
			}
		}
	}
}

// LetterBytes returns the sum of the sizes of all dead letters.
func (b *Book) LetterBytes() int { return b.totalLetterBytes }

// LetterBytesByFeed is LetterBytes for each feed that has any.
func (b *Book) LetterBytesByFeed() map[catalog.Feed]int {
	sizes := make(map[catalog.Feed]int)
	for rest, value := range b.entries.Scan(string(letterKeys), "") {
		letter := decodeLetter(decoder(value), 0)
		sizes[catalog.Feed(numberAt(rest))] += letter.Size()
	}
	return sizes
}
