package matcher

import (
	"crypto/sha256"
	"encoding/hex"
	"strconv"

	"github.com/hark/hark/internal/broker/catalog"
	"github.com/hark/hark/internal/lang"
)

// In an engine, a subscription is named by its feed in hexadecimal, one of
// these, and its id. So routing a notification needs no table, and a
// subscription that moves to another channel is a new one.
const (
	plainMark = ':'
	// aliasMark is followed by a hash of the id, where that is too long to follow its feed.
	aliasMark = '@'
)

func nameOf(s *catalog.Subscription) (name string, aliased bool) {
	feed := strconv.FormatUint(uint64(s.Feed), 16)
	if len(feed)+1+len(s.ID) <= lang.MaxIDBytes {
		return feed + string(plainMark) + s.ID, false
	}
	sum := sha256.Sum256([]byte(s.ID))
	return feed + string(aliasMark) + hex.EncodeToString(sum[:16]), true
}

// route returns the feed and the id of a name. An alias is not known once its subscription is removed.
func (m *Machine) route(name string) (feed catalog.Feed, id string, known bool) {
	for i := 0; ; i++ {
		switch c := name[i]; {
		case c == plainMark:
			return feed, name[i+1:], true
		case c == aliasMark:
			found, _ := m.aliases.Load(name)
			id, known = found.(string)
			return feed, id, known
		case c <= '9':
			feed = feed<<4 | catalog.Feed(c-'0')
		default:
			feed = feed<<4 | catalog.Feed(c-'a'+10)
		}
	}
}
