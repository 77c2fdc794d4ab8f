package deliver

import (
	"cmp"
	"maps"
	"slices"

	"github.com/hark/hark/internal/broker/catalog"
	"github.com/hark/hark/internal/broker/deliver/progress"
)

// All here needs the partition's mutex.

// maxLetters bounds the dead letters of one channel.
const maxLetters = 1000

// bury keeps a dead letter, whose notifications were waiting.
func (p *partition) bury(feed catalog.Feed, state *progress.Channel, letter *progress.Letter) {
	state.LastLetter++
	letter.Number, state.Dead = state.LastLetter, state.Dead+letter.Count
	p.book.SetLetter(feed, letter)
	if state.LastLetter <= maxLetters {
		return
	}
	if letters := slices.Collect(p.book.Letters(feed, 0)); len(letters) > maxLetters {
		p.dropLetter(feed, state, &letters[0])
	}
}

func (p *partition) dropLetter(feed catalog.Feed, state *progress.Channel, letter *progress.Letter) {
	p.book.DeleteLetter(feed, letter.Number)
	if letter.Number <= state.Revive {
		state.Revived, state.Dead = state.Revived-letter.Count, state.Dead+letter.Count
	}
	state.Dropped, state.Forgotten = state.Dropped+letter.Count, max(state.Forgotten, letter.Last.Step)
}

// limitAllLetters drops the oldest letters of the channels that have the most, so
// that one receiver cannot cost the others theirs. It makes room for many at once.
func (p *partition) limitAllLetters() {
	room := p.options.DeadLetterBytes / len(p.seats)
	if p.book.LetterBytes() <= room {
		return
	}
	room -= room / 10
	sizes := p.book.LetterBytesByFeed()
	feeds := slices.SortedFunc(maps.Keys(sizes), func(x, y catalog.Feed) int { return cmp.Or(sizes[x]-sizes[y], cmp.Compare(x, y)) })
	for i, feed := range feeds {
		// What a channel leaves of its share goes to those after it.
		size, share := sizes[feed], room/(len(feeds)-i)
		if size > share {
			state, _ := p.book.Channel(feed)
			for _, letter := range slices.Collect(p.book.Letters(feed, 0)) {
				if size > share {
					p.dropLetter(feed, &state, &letter)
					size -= letter.Size()
				}
			}
			p.save(feed, &state)
		}
		room -= size
	}
}
