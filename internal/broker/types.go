package broker

import (
	"errors"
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
