package broker

import (
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/hark/hark/internal/broker/catalog"
	"github.com/hark/hark/internal/broker/ledger"
	"github.com/hark/hark/internal/broker/output"
	"github.com/hark/hark/internal/broker/refusal"
)

// A Notification tells a subscription of an event.
type Notification struct {
	// ID is unique and never changes. It is also the cursor right after the notification.
	ID           string
	Subscription string
	// Time is when it was delivered, which for a ranked one may be after its event's.
	Time   time.Time
	Degree float64
	// Score counts only if Rank is above 0.
	Score   float64
	Rank    int
	Cleared bool
	// Bindings is a JSON object, or "".
	Bindings string
	// Event's Data is shared, and must not be changed.
	Event Event
}

func notificationOf(id string, n *output.Note) Notification {
	return Notification{id, n.Subscription, n.Time, n.Degree, n.Score, int(n.Rank), n.Cleared, n.Bindings, n.Event}
}

// AppendJSON appends the notification as one line of JSON, without a line end. An empty ID or Subscription is left out.
func (n *Notification) AppendJSON(dst []byte) []byte {
	// Ids need no escapes.
	if dst = append(dst, '{'); n.ID != "" {
		dst = append(append(append(dst, `"id":"`...), n.ID...), `",`...)
	}
	if n.Subscription != "" {
		dst = append(append(append(dst, `"subscription":"`...), n.Subscription...), `",`...)
	}
	dst = strconv.AppendUint(append(dst, `"seq":`...), n.Event.Seq, 10)
	dst, _ = jsontext.AppendQuote(append(dst, `,"topic":`...), n.Event.Topic) // A topic is valid UTF-8.
	dst = n.Time.UTC().AppendFormat(append(dst, `,"time":"`...), time.RFC3339Nano)
	dst = appendNumber(append(dst, `","degree":`...), n.Degree)
	if n.Rank > 0 {
		dst = appendNumber(append(dst, `,"score":`...), n.Score)
		dst = strconv.AppendInt(append(dst, `,"rank":`...), int64(n.Rank), 10)
	}
	if n.Bindings != "" {
		dst = append(append(dst, `,"bindings":`...), n.Bindings...)
	}
	if n.Cleared {
		dst = append(dst, `,"cleared":true`...)
	}
	return append(append(append(dst, `,"event":`...), n.Event.Data...), '}')
}

func appendNumber(dst []byte, number float64) []byte {
	if size := math.Abs(number); size != 0 && (size < 1e-6 || size >= 1e21) {
		return strconv.AppendFloat(dst, number, 'e', -1, 64)
	}
	return strconv.AppendFloat(dst, number, 'f', -1, 64)
}

// formatCursor spells a place as epoch-step-ordinal-feed. The feed makes ids unique across channels.
func formatCursor(epochs []ledger.Epoch, feed catalog.Feed, place output.Place) string {
	epoch := len(epochs) - 1
	for epochs[epoch].Step > place.Step {
		epoch--
	}
	var room [64]byte
	text := strconv.AppendUint(room[:0], uint64(epochs[epoch].ID), 10)
	for _, number := range [...]uint64{place.Step, place.Ordinal, uint64(feed)} {
		text = strconv.AppendUint(append(text, '-'), number, 10)
	}
	return string(text)
}

// parseCursor returns a cursor's place in this log. Lost says that the cursor
// is from a history that a restore has cut off, or from another broker.
func parseCursor(view *ledger.View, cursor string) (place output.Place, lost bool, err error) {
	var numbers [4]uint64
	parts := strings.SplitN(cursor, "-", len(numbers))
	for i := 0; i < len(parts) && err == nil; i++ {
		numbers[i], err = strconv.ParseUint(parts[i], 10, 64)
	}
	if err != nil || len(parts) < len(numbers) {
		return place, false, refusal.New(ErrInvalid, "%.80q is not a cursor; give the id of a notification, or a cursor from an earlier answer", cursor)
	}
	place = output.Place{Step: numbers[1], Ordinal: numbers[2]}
	for i, epoch := range view.Epochs {
		if uint64(epoch.ID) != numbers[0] {
			continue
		}
		if i+1 < len(view.Epochs) && place.Step >= view.Epochs[i+1].Step {
			return output.EndOf(view.Epochs[i+1].Step - 1), true, nil
		}
		return place, false, nil
	}
	return output.Place{}, true, nil
}

// placeOf is parseCursor for a channel, which must not take another's cursor to skip its own notifications.
func placeOf(view *ledger.View, channel *Channel, cursor string) (place output.Place, lost bool, err error) {
	place, lost, err = parseCursor(view, cursor)
	if err != nil || strings.HasSuffix(cursor, "-"+strconv.FormatUint(uint64(channel.Feed), 10)) {
		return place, lost, err
	}
	// One from a lost history, or from before the channel was made, may be of an earlier channel with this id.
	if lost || place.Step < channel.Step {
		return output.Place{}, lost, nil
	}
	return place, false, refusal.New(ErrInvalid, "the cursor %.80s is of another channel than %s; each channel has its own", cursor, channel.ID)
}
