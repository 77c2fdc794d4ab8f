package matcher

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strconv"

	"github.com/hark/hark/internal/broker/catalog"
	"github.com/hark/hark/internal/lang"
	"github.com/hark/hark/internal/topic"
)

// In an engine, a subscription is named by its feed in hexadecimal, one of
// these, and its id. So routing a notification needs no table, and a
// subscription that moves to another channel is a new one.
const (
	plainMark = ':'
	// aliasMark is followed by a hash of the id, for the few that need an alias.
	aliasMark = '@'
)

// An alias is kept for an id too long to follow its feed, and for a pattern that is bound to topics.
type alias struct {
	id     string
	topics []string
}

func nameOf(s *catalog.Subscription) (name string, aliased bool) {
	feed := strconv.FormatUint(uint64(s.Feed), 16)
	if len(feed)+1+len(s.ID) <= lang.MaxIDBytes && (!s.IsPattern || s.Topics == nil) {
		return feed + string(plainMark) + s.ID, false
	}
	sum := sha256.Sum256([]byte(s.ID))
	return feed + string(aliasMark) + hex.EncodeToString(sum[:16]), true
}

// route returns the feed and the id of a name, and whether that may hear of a topic.
func (m *Machine) route(name, eventTopic string) (feed catalog.Feed, id string, allowed bool) {
	for i := 0; ; i++ {
		switch c := name[i]; {
		case c == plainMark:
			return feed, name[i+1:], true
		case c == aliasMark:
			found, _ := m.aliases.Load(name)
			a, known := found.(alias)
			fits := func(pattern string) bool { return topic.Fits(pattern, eventTopic) }
			return feed, a.id, known && (a.topics == nil || slices.ContainsFunc(a.topics, fits))
		case c <= '9':
			feed = feed<<4 | catalog.Feed(c-'0')
		default:
			feed = feed<<4 | catalog.Feed(c-'a'+10)
		}
	}
}
