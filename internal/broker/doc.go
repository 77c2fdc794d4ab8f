// Package broker runs the engine as a service that loses nothing and repeats
// nothing. It has no network interface of its own: HTTP, NATS clients and
// pushers are layers on this API.
//
// An acknowledged event is on disk. Each notification is in its channel's feed
// exactly once and in order, through any crash.
//
//	Session → ledger (the log) → matcher (partitions) → output → feed → Session
//
// # Use
//
// [Open] starts a [Broker]. All that a user can do is a method of a [Session],
// which checks roles, owners, topics and quotas, so that no layer has to. A
// session comes from [Broker.Authenticate], or for the server's own work from
// [Broker.Trusted]. Everything is safe for concurrent use unless it says otherwise.
//
//	Events          Publish, Event, Events
//	Subscriptions   PutSubscription, Apply, Subscription, Subscriptions, DeleteSubscription, Top, Why
//	Channels        PutChannel, Channel, Channels, DeleteChannel, Read, End
//	Vocabulary      PutTerm, Term, Terms, DeleteTerm, the same for functions, Settings, PutSettings
//	Access          CreateToken, Tokens, RevokeToken, Owners, Usage, For, Valid
//	Live, dry runs  Watch, Match, Explain, Backtest
//	The server      Backup; and Broker's Sync, News, Snapshot, Stats, Ready, NATS, Done, Close; and Restore
//
// A change applies to every event accepted after its call returns. Matching
// follows a little behind the answer to Publish; [Broker.Sync] waits for it.
//
// # Errors
//
// A refusal is one of these to [errors.Is], and has a text that is fit for the client:
//
//	ErrInvalid       400  a mistake in a query is also a *lang.Diagnostic
//	ErrUnauthorized  401
//	ErrForbidden     403
//	ErrQuota         403
//	ErrNotFound      404
//	ErrConflict      409
//	ErrGone          410  past retention
//	ErrTooLarge      413
//	ErrKeyReused     422
//	ErrBusy          429  nothing was stored; see RetryAfter
//	ErrFull          503  nothing was stored
//	ErrUnavailable   503  the request may have been stored: send it again with its idempotency key
//
// One that is about an item of a list is also an [*ItemError]. A request whose
// context ends first may still be stored.
package broker
