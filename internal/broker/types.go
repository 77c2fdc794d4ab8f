package broker

import (
	"errors"
	"iter"
	"time"

	"github.com/hark/hark/internal/broker/catalog"
	"github.com/hark/hark/internal/broker/journal"
	"github.com/hark/hark/internal/broker/ledger"
	"github.com/hark/hark/internal/broker/refusal"
	"github.com/hark/hark/internal/notice"
)

// These types are described where they are defined.
type (
	Event            = notice.Event
	Receipt          = ledger.Receipt
	Subscription     = catalog.Subscription
	SubscriptionSpec = catalog.SubscriptionSpec
	Channel          = catalog.Channel
	ChannelSpec      = catalog.ChannelSpec
	Push             = catalog.Push
	PushKind         = catalog.PushKind
	Role             = catalog.Role
	Term             = catalog.Term
	Function         = catalog.Function
	Token            = catalog.Token
	Grant            = catalog.Grant
	Quota            = catalog.Quota
	Owner            = catalog.Owner
	Outcome          = catalog.Outcome
	ItemError        = refusal.ItemError
	// Storage says where the log is, and how the embedded NATS server is set up.
	Storage = journal.Options
)

// The roles, kinds of push and outcomes.
const (
	Admin, Publisher, Subscriber       = catalog.Admin, catalog.Publisher, catalog.Subscriber
	NoPush, Webhook, Email, NATS, MQTT = catalog.NoPush, catalog.Webhook, catalog.Email, catalog.NATS, catalog.MQTT
	Created, Replaced, Unchanged       = catalog.Created, catalog.Replaced, catalog.Unchanged
)

// DefaultOwner owns what is made without a token.
const DefaultOwner = catalog.DefaultOwner

// The refusals of a request, which the package's comment lists.
var (
	ErrInvalid      = refusal.ErrInvalid
	ErrUnauthorized = refusal.ErrUnauthorized
	ErrForbidden    = refusal.ErrForbidden
	ErrQuota        = refusal.ErrQuota
	ErrNotFound     = refusal.ErrNotFound
	ErrConflict     = refusal.ErrConflict
	ErrGone         = refusal.ErrGone
	ErrTooLarge     = refusal.ErrTooLarge
	ErrKeyReused    = refusal.ErrKeyReused
	ErrBusy         = refusal.ErrBusy
	ErrFull         = refusal.ErrFull
	ErrUnavailable  = refusal.ErrUnavailable
)

// The refusals of Open and Restore.
var (
	ErrLocked      = journal.ErrLocked
	ErrNewerFormat = journal.ErrNewerFormat
)

// RetryAfter returns how long a client should wait before it tries again, or false if that will not help.
func RetryAfter(err error) (time.Duration, bool) {
	if errors.Is(err, ErrFull) {
		return 10 * time.Second, true
	}
	return time.Second, errors.Is(err, ErrBusy) || errors.Is(err, ErrUnavailable)
}

// The sizes of a page.
const (
	DefaultLimit = 100
	MaxLimit     = 10_000
	// maxPageBytes ends a page early, after the item that passes it.
	maxPageBytes = 16 << 20
)

// Paging picks a part of a list, which is in the order of its ids or names.
type Paging struct {
	// After is the Next of the page before, or "".
	After string
	// Limit is at most MaxLimit. 0 is DefaultLimit.
	Limit int
}

// A Page is a part of a list. It may be shorter than the limit where its items are large.
type Page[T any] struct {
	Items []T
	// Next is "" on the last page.
	Next string
}

func checkLimit(limit int) (int, error) {
	switch {
	case limit == 0:
		return DefaultLimit, nil
	case limit < 0 || limit > MaxLimit:
		return 0, refusal.New(ErrInvalid, "a limit is from 1 to %d", MaxLimit)
	}
	return limit, nil
}

// pageOf takes a page from items. Describe gives an item's key, and the bytes of it that may be many.
func pageOf[T any](items iter.Seq[T], limit int, describe func(T) (key string, bytes int)) (page Page[T], err error) {
	if limit, err = checkLimit(limit); err != nil {
		return page, err
	}
	last, total := "", 0
	for item := range items {
		if len(page.Items) == limit || total > maxPageBytes {
			page.Next = last
			break
		}
		key, bytes := describe(item)
		page.Items, last, total = append(page.Items, item), key, total+bytes
	}
	return page, nil
}
