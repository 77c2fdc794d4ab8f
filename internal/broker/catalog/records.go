package catalog

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"time"

	"github.com/hark/hark/internal/wire"
)

// A Feed numbers a channel for as long as that exists, and is never used again.
// Its lowest bit says whether the channel may call functions.
type Feed uint64

// Calls reports whether the channel's subscriptions may call functions.
func (f Feed) Calls() bool { return f&1 != 0 }

// A Subscription is a saved search.
type Subscription struct {
	Owner, ID string
	// Query is as it was given. It is an EventBridge pattern if IsPattern.
	Query     string
	IsPattern bool
	Channel   string
	Paused    bool
	// Expires is zero for never.
	Expires time.Time
	// Topics bind a query without FROM, or a pattern. They are its spec's, or else those of the token that saved it.
	Topics []string
	// Cost is what it counts against a quota.
	Cost uint64
	Feed Feed
	// Step is where in the log this version took effect.
	Step uint64
	// Travels says that other sites rank for it, and send only their own best. Its window then began at Since.
	Travels bool
	Since   time.Time

	// bare says that Query starts with its condition, without WHERE.
	bare bool
	// needs holds the keys of the terms and functions that it uses.
	needs []string
}

// Source returns the query as an engine gets it, with Topics as its FROM. A pattern has no place for them.
func (s *Subscription) Source() string {
	if s.Topics == nil || s.IsPattern {
		return s.Query
	}
	var b strings.Builder
	separator := "FROM '"
	for _, pattern := range s.Topics {
		b.WriteString(separator + strings.ReplaceAll(pattern, "'", "''"))
		separator = "', '"
	}
	if b.WriteString("' "); s.bare {
		b.WriteString("WHERE ")
	}
	return b.String() + s.Query
}

// ExpiredAt reports whether the subscription has ended by a time.
func (s *Subscription) ExpiredAt(now time.Time) bool {
	return !s.Expires.IsZero() && !s.Expires.After(now)
}

// encode leaves out the owner and the id, which are the key.
func (s *Subscription) encode(e *wire.Encoder) {
	e.Text(s.Query)
	if s.Channel == s.ID {
		e.Text("")
	} else {
		e.Text(s.Channel)
	}
	e.Uint(flags(s.IsPattern, s.Paused, s.bare, !s.Expires.IsZero(), s.Travels))
	if !s.Expires.IsZero() {
		e.Time(s.Expires)
	}
	if s.Travels {
		e.Time(s.Since)
	}
	e.Uint(s.Cost)
	e.Uint(uint64(s.Feed))
	e.Uint(s.Step)
	EncodeTexts(e, s.Topics)
	EncodeTexts(e, s.needs)
}

func decodeSubscription(d *wire.Decoder, owner, id string) Subscription {
	s := Subscription{Owner: owner, ID: id, Query: d.Text(), Channel: d.Text()}
	if s.Channel == "" {
		s.Channel = id
	}
	bits := d.Uint()
	if s.IsPattern, s.Paused, s.bare = bits&1 != 0, bits&2 != 0, bits&4 != 0; bits&8 != 0 {
		s.Expires = d.Time()
	}
	if s.Travels = bits&16 != 0; s.Travels {
		s.Since = d.Time()
	}
	s.Cost, s.Feed, s.Step, s.Topics, s.needs = d.Uint(), Feed(d.Uint()), d.Uint(), DecodeTexts(d), DecodeTexts(d)
	return s
}

// A PushKind is a way to push a feed.
type PushKind string

// The kinds of push. A channel with none is only read.
const (
	NoPush  PushKind = ""
	Webhook PushKind = "webhook"
	Email   PushKind = "email"
	NATS    PushKind = "nats"
	MQTT    PushKind = "mqtt"
)

// Push says where a channel's feed is sent.
type Push struct {
	Kind PushKind
	// Settings is a JSON object, kept as it was given.
	Settings string
}

// A Channel is a recipient with one ordered feed.
type Channel struct {
	Owner, ID string
	Push      Push
	// Paused only stops pushing.
	Paused bool
	// Declared is false for a channel that a subscription implied.
	Declared      bool
	Subscriptions uint64
	Feed          Feed
	// Step is where in the log it was made.
	Step uint64

	// emptied is when it last lost a subscription, in Unix seconds.
	emptied uint64
}

func (c *Channel) encode(e *wire.Encoder) {
	e.Uint(flags(c.Paused, c.Declared))
	e.Text(string(c.Push.Kind))
	e.Text(c.Push.Settings)
	e.Uint(c.Subscriptions)
	e.Uint(uint64(c.Feed))
	e.Uint(c.Step)
	e.Uint(c.emptied)
}

func decodeChannel(d *wire.Decoder, owner, id string) Channel {
	bits := d.Uint()
	return Channel{
		Owner: owner, ID: id, Paused: bits&1 != 0, Declared: bits&2 != 0, Push: Push{PushKind(d.Text()), d.Text()},
		Subscriptions: d.Uint(), Feed: Feed(d.Uint()), Step: d.Uint(), emptied: d.Uint(),
	}
}

// A Term names a shape.
type Term struct{ Name, Shape string }

// A Function is a costly function.
type Function struct {
	Name string
	// Declaration is the text after the word FUNCTION.
	Declaration string
	Arguments   int
	// Configured says that it comes from the server's configuration, and changes only with that.
	Configured bool
}

func (f *Function) encode(e *wire.Encoder) {
	e.Text(f.Declaration)
	e.Uint(uint64(f.Arguments))
	e.Bool(f.Configured)
}

func decodeFunction(d *wire.Decoder, name string) Function {
	return Function{name, d.Text(), int(d.Uint()), d.Bool()}
}

// A Role is what a token may do.
type Role string

// The roles.
const (
	Admin      Role = "admin"
	Publisher  Role = "publisher"
	Subscriber Role = "subscriber"
)

// A Quota bounds what a token's owner may have. It also measures what that has.
type Quota struct{ Subscriptions, Cost, Channels uint64 }

func (q Quota) encode(e *wire.Encoder) {
	e.Uint(q.Subscriptions)
	e.Uint(q.Cost)
	e.Uint(q.Channels)
}

func decodeQuota(d *wire.Decoder) Quota { return Quota{d.Uint(), d.Uint(), d.Uint()} }

// A Grant is what a token allows.
type Grant struct {
	Owner string
	Role  Role
	// Topics are patterns. Nil means every topic.
	Topics []string
	// Quota binds only a subscriber. A zero field is no bound.
	Quota Quota
}

// A Token is all that is kept of a secret.
type Token struct {
	ID, Name string
	Grant
	Created time.Time

	hash string
}

func hashSecret(secret string) (id, hash string) {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:8]), string(sum[:])
}

func (t *Token) encode(e *wire.Encoder) {
	e.Text(t.Name)
	e.Text(t.Owner)
	e.Text(string(t.Role))
	EncodeTexts(e, t.Topics)
	t.Quota.encode(e)
	e.Time(t.Created)
	e.Text(t.hash)
}

func decodeToken(d *wire.Decoder, id string) Token {
	return Token{id, d.Text(), Grant{d.Text(), Role(d.Text()), DecodeTexts(d), decodeQuota(d)}, d.Time(), d.Text()}
}

func flags(bits ...bool) (packed uint64) {
	for i, set := range bits {
		if set {
			packed |= 1 << i
		}
	}
	return packed
}

// EncodeTexts writes a list.
func EncodeTexts(e *wire.Encoder, texts []string) {
	e.Count(len(texts))
	for _, text := range texts {
		e.Text(text)
	}
}

// DecodeTexts reads a list. An empty one is nil.
func DecodeTexts(d *wire.Decoder) (texts []string) {
	for range d.Count() {
		texts = append(texts, d.Text())
	}
	return texts
}
