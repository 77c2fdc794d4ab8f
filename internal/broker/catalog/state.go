// Package catalog holds all that users define: subscriptions, channels, terms,
// functions, settings and tokens.
//
// A Draft checks a request against one version of the State, and spells out its
// effects as Changes. The log holds those, so applying them later needs no
// judgement, and gives the same State everywhere.
package catalog

import (
	"crypto/subtle"
	"encoding/binary"
	"iter"
	"strings"
	"time"

	"github.com/hark/hark/internal/broker/frame"
	"github.com/hark/hark/internal/broker/table"
	"github.com/hark/hark/internal/eval"
	"github.com/hark/hark/internal/intern"
	"github.com/hark/hark/internal/wire"
)

// Each key of the table starts with one of these.
const (
	subscriptionKeys = "s" // owner/id
	channelKeys      = "c" // owner/id
	memberKeys       = "m" // feed, id: the subscriptions whose id is not their channel's
	pushKeys         = "p" // feed → owner/id
	expiryKeys       = "x" // time, owner/id
	leftoverKeys     = "e" // owner/time, feed → id: the implied channels that have lost their last subscription
	usageKeys        = "o" // owner → Quota
	termKeys         = "t"
	functionKeys     = "f"
	needKeys         = "n" // a term's or function's key → how many subscriptions use it
	tokenKeys        = "k"
	secretKey        = "z"
	linkDelayKey     = "Ld"
	exportKeys       = "Le" // step → patterns
	travellersKey    = "Lt" // how many subscriptions travel
)

// A State is safe for concurrent use once it is no longer applied to.
type State struct {
	// Version counts the changes so far.
	Version uint64
	// MinDegree is the default cut.
	MinDegree float64
	// Counts are of all owners.
	Counts Counts
	// VocabularyStep is where a term or the default cut last changed, and TokenStep where a token did.
	VocabularyStep, TokenStep uint64

	feeds   uint64
	entries table.Table
	scratch wire.Encoder
}

// Counts are the sizes of a State.
type Counts struct{ Subscriptions, Channels, Terms, Functions, Tokens uint64 }

// New returns an empty State.
func New() *State { return &State{MinDegree: eval.DefaultMinDegree} }

// Fork returns a copy to apply changes to, in constant time.
func (s *State) Fork() *State {
	fork := *s
	fork.entries, fork.scratch = s.entries.Fork(), wire.Encoder{}
	return &fork
}

// Spill moves the State to a scratch file, if more than so many of its bytes are in memory. One call may run at a time.
func (s *State) Spill(scratch *table.Scratch, mostBytes int) error {
	return s.entries.Spill(scratch, mostBytes)
}

func decoder(value string) *wire.Decoder { return &wire.Decoder{Data: intern.Bytes(value)} }

func numberKey(n uint64) string { return string(binary.BigEndian.AppendUint64(nil, n)) }

// Subscription finds a subscription, also one that has expired and is not yet removed.
func (s *State) Subscription(owner, id string) (Subscription, bool) {
	value, found := s.entries.Get(subscriptionKeys + owner + "/" + id)
	if !found {
		return Subscription{}, false
	}
	return decodeSubscription(decoder(value), owner, id), true
}

// Channel finds a channel.
func (s *State) Channel(owner, id string) (Channel, bool) {
	value, found := s.entries.Get(channelKeys + owner + "/" + id)
	if !found {
		return Channel{}, false
	}
	return decodeChannel(decoder(value), owner, id), true
}

// Subscriptions yields an owner's subscriptions whose ids come after one, in order.
func (s *State) Subscriptions(owner, after string) iter.Seq[Subscription] {
	return scan(s, subscriptionKeys+owner+"/", after, func(d *wire.Decoder, id string) Subscription { return decodeSubscription(d, owner, id) })
}

// Channels is Subscriptions for channels.
func (s *State) Channels(owner, after string) iter.Seq[Channel] {
	return scan(s, channelKeys+owner+"/", after, func(d *wire.Decoder, id string) Channel { return decodeChannel(d, owner, id) })
}

// Members is Subscriptions for those of one channel.
func (s *State) Members(channel Channel, after string) iter.Seq[Subscription] {
	return func(yield func(Subscription) bool) {
		namesake, pending := s.Subscription(channel.Owner, channel.ID)
		pending = pending && namesake.Feed == channel.Feed && namesake.ID > after
		for id := range s.entries.Scan(memberKeys+numberKey(uint64(channel.Feed)), after) {
			if pending && namesake.ID < id {
				if pending = false; !yield(namesake) {
					return
				}
			}
			if member, _ := s.Subscription(channel.Owner, id); !yield(member) {
				return
			}
		}
		if pending {
			yield(namesake)
		}
	}
}

// An Owner has subscriptions or declared channels.
type Owner struct {
	Name  string
	Usage Quota
}

// Owners yields the owners whose names come after one, in order.
func (s *State) Owners(after string) iter.Seq[Owner] {
	return scan(s, usageKeys, after, func(d *wire.Decoder, name string) Owner { return Owner{name, decodeQuota(d)} })
}

// Usage returns what an owner has. An implied channel does not count while it is empty, or has the subscription of its name.
func (s *State) Usage(owner string) Quota {
	value, _ := s.entries.Get(usageKeys + owner)
	return decodeQuota(decoder(value))
}

// Pushing finds the channel of a feed, if that is pushed.
func (s *State) Pushing(feed Feed) (Channel, bool) {
	key, found := s.entries.Get(pushKeys + numberKey(uint64(feed)))
	if !found {
		return Channel{}, false
	}
	owner, id, _ := strings.Cut(key, "/")
	return s.Channel(owner, id)
}

// Pushed yields the feeds that are pushed.
func (s *State) Pushed() iter.Seq[Feed] {
	return scan(s, pushKeys, "", func(_ *wire.Decoder, key string) Feed { return Feed(binary.BigEndian.Uint64(intern.Bytes(key))) })
}

// Expired yields the subscriptions that had expired a whole second before a time.
func (s *State) Expired(now time.Time) iter.Seq[Subscription] {
	return func(yield func(Subscription) bool) {
		for key := range s.entries.Scan(expiryKeys, "") {
			owner, id, _ := strings.Cut(key[8:], "/")
			if subscription, _ := s.Subscription(owner, id); subscription.Expires.Unix() >= now.Unix() || !yield(subscription) {
				return
			}
		}
	}
}

// Abandoned yields the implied channels that have had no subscription since a time.
func (s *State) Abandoned(since time.Time) iter.Seq[Channel] {
	return func(yield func(Channel) bool) {
		for key, value := range s.entries.Scan(channelKeys, "") {
			owner, id, _ := strings.Cut(key, "/")
			if channel := decodeChannel(decoder(value), owner, id); channel.AbandonedSince(since) && !yield(channel) {
				return
			}
		}
	}
}

// AbandonedSince reports whether the channel is implied, and has had no subscription since a time.
func (c *Channel) AbandonedSince(since time.Time) bool {
	return !c.Declared && c.Subscriptions == 0 && int64(c.emptied) < since.Unix()
}

// Term finds a term.
func (s *State) Term(name string) (Term, bool) {
	shape, found := s.entries.Get(termKeys + name)
	return Term{name, shape}, found
}

// Terms yields the terms whose names come after one, in order.
func (s *State) Terms(after string) iter.Seq[Term] {
	return scan(s, termKeys, after, func(d *wire.Decoder, name string) Term { return Term{name, string(d.Data)} })
}

// Function finds a function.
func (s *State) Function(name string) (Function, bool) {
	value, found := s.entries.Get(functionKeys + name)
	return decodeFunction(decoder(value), name), found
}

// Functions is Terms for functions.
func (s *State) Functions(after string) iter.Seq[Function] {
	return scan(s, functionKeys, after, decodeFunction)
}

// Token finds a token by its id.
func (s *State) Token(id string) (Token, bool) {
	value, found := s.entries.Get(tokenKeys + id)
	return decodeToken(decoder(value), id), found
}

// TokenOf finds the token of a secret.
func (s *State) TokenOf(secret string) (Token, bool) {
	id, hash := hashSecret(secret)
	token, _ := s.Token(id)
	return token, subtle.ConstantTimeCompare([]byte(token.hash), []byte(hash)) == 1
}

// Tokens is Terms for tokens, by id.
func (s *State) Tokens(after string) iter.Seq[Token] { return scan(s, tokenKeys, after, decodeToken) }

func scan[T any](s *State, prefix, after string, decode func(d *wire.Decoder, key string) T) iter.Seq[T] {
	return func(yield func(T) bool) {
		for key, value := range s.entries.Scan(prefix, after) {
			if !yield(decode(decoder(value), key)) {
				return
			}
		}
	}
}

func (s *State) numbers() []*uint64 {
	c := &s.Counts
	return []*uint64{&s.Version, &s.VocabularyStep, &s.TokenStep, &s.feeds, &c.Subscriptions, &c.Channels, &c.Terms, &c.Functions, &c.Tokens}
}

// Write stores the State for Read.
func (s *State) Write(w *frame.Writer) error {
	w.Float(s.MinDegree)
	for _, number := range s.numbers() {
		w.Uint(*number)
	}
	for key, value := range s.entries.Scan("", "") {
		if len(w.Data) > 64<<10 {
			if err := w.End(); err != nil {
				return err
			}
		}
		w.Text(key)
		w.Text(value)
	}
	w.Text("")
	return w.End()
}

// Read returns the State that Write stored. It tells grown of the bytes that each entry adds, and that may spill the State.
func Read(r *frame.Reader, grown func(s *State, bytes int)) (*State, error) {
	r.Next()
	s := &State{MinDegree: r.Float()}
	for _, number := range s.numbers() {
		*number = r.Uint()
	}
	for len(r.Data) > 0 || r.Next() {
		key := r.Text()
		if key == "" {
			break
		}
		value := r.Bytes()
		s.entries.Set(key, value)
		grown(s, len(key)+len(value))
	}
	return s, r.Err
}
