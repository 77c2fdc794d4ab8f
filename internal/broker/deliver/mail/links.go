package mail

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/hark/hark/internal/broker"
	"github.com/hark/hark/internal/broker/catalog"
)

// An Action is what a link in a mail is for.
type Action string

// The actions.
const (
	Confirm     Action = "confirm"
	Unsubscribe Action = "unsubscribe"
)

// Path is where the server answers the action's links, whose parameter "key" says for whom.
func (a Action) Path() string { return "/mail/" + string(a) }

// keyOf returns a feed's number and a signature, so a link holds no address and nothing is stored for it.
func keyOf(b *broker.Broker, action Action, channel *broker.Channel) string {
	const signatureBytes = 16
	r := recipientOf(channel.Push.Settings)
	if action == Unsubscribe {
		r.Round = 0 // The link in any old mail must work.
	}
	mac := hmac.New(sha256.New, b.Secret("mail links"))
	fmt.Fprintf(mac, "%s %q %q %d %q %d", action, channel.Owner, channel.ID, channel.Feed, r.To, r.Round)
	return base64.RawURLEncoding.EncodeToString(append(binary.AppendUvarint(nil, uint64(channel.Feed)), mac.Sum(nil)[:signatureBytes]...))
}

// A Link is one that somebody has followed.
type Link struct {
	Action Action
	Key    string
}

// A Page is what a link shows. It is given to the template page.html.
type Page struct {
	Action Action
	// Valid is false for a link that is damaged or out of date. Such a page has no other fields.
	Valid bool
	// Done says that the action has been taken, now or earlier.
	Done           bool
	To             string
	Owner, Channel string
}

func (l Link) feed() catalog.Feed {
	data, _ := base64.RawURLEncoding.DecodeString(l.Key) // A damaged key fails the check of its signature.
	feed, _ := binary.Uvarint(data)
	return catalog.Feed(feed)
}

func (l Link) fits(b *broker.Broker, channel *broker.Channel) bool {
	return channel.Push.Kind == broker.Email && hmac.Equal([]byte(l.Key), []byte(keyOf(b, l.Action, channel)))
}

func (l Link) outcome(r recipient) recipient {
	if l.Action == Unsubscribe {
		return r.unsubscribed()
	}
	return recipient{r.To, Confirmed, r.Round}
}

// Look changes nothing, since mail programs fetch links unasked.
func (l Link) Look(b *broker.Broker) Page {
	channel, found := b.Ledger().View().Catalog.Pushing(l.feed())
	if !found || !l.fits(b, &channel) {
		return Page{Action: l.Action}
	}
	r := recipientOf(channel.Push.Settings)
	return Page{Action: l.Action, Valid: true, Done: l.outcome(r) == r, To: r.To, Owner: channel.Owner, Channel: channel.ID}
}

// Follow takes the action, and returns once that is on disk.
func (l Link) Follow(ctx context.Context, b *broker.Broker) (Page, error) {
	// Anyone can send a key, so only a valid one may occupy the log's writer.
	page := l.Look(b)
	if !page.Valid {
		return page, nil
	}
	err := b.RevisePush(ctx, l.feed(), func(channel *broker.Channel) (string, error) {
		if !l.fits(b, channel) {
			return "", broker.ErrNotFound
		}
		return l.outcome(recipientOf(channel.Push.Settings)).stored(), nil
	})
	if errors.Is(err, broker.ErrNotFound) {
		return Page{Action: l.Action}, nil
	}
	page.Done = err == nil
	return page, err
}
