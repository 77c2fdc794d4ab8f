package catalog

import (
	"time"

	"github.com/hark/hark/internal/wire"
)

// A Kind is what a Change does. The numbers are stored.
type Kind uint8

// The kinds of change.
const (
	// SetSubscription goes from Before to After, of which one may be nil.
	SetSubscription Kind = iota + 1
	PutChannel
	// DeleteChannel comes after the removal of the channel's subscriptions.
	DeleteChannel
	PutTerm
	DeleteTerm
	PutFunction
	DeleteFunction
	SetMinDegree
	PutToken
	DeleteToken
	SetSecret
	SetLinkDelay
)

// A Change is one effect of a request. Its Kind says which field counts.
type Change struct {
	Kind Kind
	// Before lets a reader without a State follow, and tells what a subscription used to be.
	Before, After *Subscription
	Channel       Channel
	Term          Term
	Function      Function
	MinDegree     float64
	Token         Token
	Secret        string
	LinkDelay     time.Duration
}

func (c *Change) encode(e *wire.Encoder) {
	e.Uint(uint64(c.Kind))
	switch c.Kind {
	case SetSubscription:
		versions := [...]*Subscription{c.Before, c.After}
		// The feeds come first, for Concerns. No feed is 0.
		for _, s := range versions {
			if s == nil {
				e.Uint(0)
			} else {
				e.Uint(uint64(s.Feed))
			}
		}
		for _, s := range versions {
			if s != nil {
				e.Text(s.Owner)
				e.Text(s.ID)
				s.encode(e)
			}
		}
	case PutChannel, DeleteChannel:
		e.Text(c.Channel.Owner)
		e.Text(c.Channel.ID)
		c.Channel.encode(e)
	case PutTerm, DeleteTerm:
		e.Text(c.Term.Name)
		e.Text(c.Term.Shape)
	case PutFunction, DeleteFunction:
		e.Text(c.Function.Name)
		c.Function.encode(e)
	case SetMinDegree:
		e.Float(c.MinDegree)
	case PutToken, DeleteToken:
		e.Text(c.Token.ID)
		c.Token.encode(e)
	case SetSecret:
		e.Text(c.Secret)
	case SetLinkDelay:
		e.Uint(uint64(c.LinkDelay))
	}
}

// Concerns reports whether an encoded change may matter to an engine that has only
// some feeds. It spares all other engines the decoding of most changes.
func Concerns(data []byte, owns func(Feed) bool) bool {
	d := wire.Decoder{Data: data}
	switch Kind(d.Uint()) {
	case SetSubscription:
		before, after := Feed(d.Uint()), Feed(d.Uint())
		return before != 0 && owns(before) || after != 0 && owns(after)
	case PutChannel, PutToken, DeleteToken, SetSecret:
		return false
	}
	return true
}

// DecodeChange reads a change of a Draft.
func DecodeChange(data []byte) (Change, error) {
	d := &wire.Decoder{Data: data}
	c := Change{Kind: Kind(d.Uint())}
	switch c.Kind {
	case SetSubscription:
		before, after := d.Uint(), d.Uint()
		if before != 0 {
			c.Before = new(decodeSubscription(d, d.Text(), d.Text()))
		}
		if after != 0 {
			c.After = new(decodeSubscription(d, d.Text(), d.Text()))
		}
	case PutChannel, DeleteChannel:
		c.Channel = decodeChannel(d, d.Text(), d.Text())
	case PutTerm, DeleteTerm:
		c.Term = Term{d.Text(), d.Text()}
	case PutFunction, DeleteFunction:
		c.Function = decodeFunction(d, d.Text())
	case SetMinDegree:
		c.MinDegree = d.Float()
	case PutToken, DeleteToken:
		c.Token = decodeToken(d, d.Text())
	case SetSecret:
		c.Secret = d.Text()
	case SetLinkDelay:
		c.LinkDelay = time.Duration(d.Uint())
	default:
		d.Check(false)
	}
	return c, d.Err
}

// Apply makes a change that was drafted for this Version, at a step of the log and its time.
func (s *State) Apply(c *Change, step uint64, now time.Time) {
	s.Version++
	switch c.Kind {
	case SetSubscription:
		if c.Before != nil {
			s.fileSubscription(*c.Before, false, now)
		}
		if c.After != nil {
			after := *c.After
			after.TakeEffect(step, now)
			s.fileSubscription(after, true, now)
		}
	case PutChannel, DeleteChannel:
		s.fileChannel(c.Channel, c.Kind == PutChannel, step)
	case PutTerm, DeleteTerm:
		s.VocabularyStep = step
		s.file(termKeys+c.Term.Name, c.Kind == PutTerm, &s.Counts.Terms, func(e *wire.Encoder) { e.Data = append(e.Data, c.Term.Shape...) })
	case PutFunction, DeleteFunction:
		s.file(functionKeys+c.Function.Name, c.Kind == PutFunction, &s.Counts.Functions, c.Function.encode)
	case SetMinDegree:
		s.MinDegree, s.VocabularyStep = c.MinDegree, step
	case PutToken, DeleteToken:
		s.TokenStep = step
		s.file(tokenKeys+c.Token.ID, c.Kind == PutToken, &s.Counts.Tokens, c.Token.encode)
	case SetSecret:
		s.entries.Set(secretKey, []byte(c.Secret))
	case SetLinkDelay:
		s.fileNumber(linkDelayKey, uint64(c.LinkDelay))
	}
}

// file sets or deletes an entry. Count and encode may be nil.
func (s *State) file(key string, present bool, count *uint64, encode func(*wire.Encoder)) {
	if count != nil {
		if _, found := s.entries.Get(key); found != present {
			*count = adjusted(*count, 1, present)
		}
	}
	if !present {
		s.entries.Delete(key)
		return
	}
	if s.scratch.Data = s.scratch.Data[:0]; encode != nil {
		encode(&s.scratch)
	}
	s.entries.Set(key, s.scratch.Data)
}

func adjusted(number, by uint64, up bool) uint64 {
	if up {
		return number + by
	}
	return number - by
}

// fileSubscription adds or removes a subscription, and all that is derived from it.
func (s *State) fileSubscription(sub Subscription, present bool, now time.Time) {
	key := sub.Owner + "/" + sub.ID
	s.file(subscriptionKeys+key, present, nil, sub.encode)
	s.Counts.Subscriptions = adjusted(s.Counts.Subscriptions, 1, present)
	if sub.Channel != sub.ID {
		s.file(memberKeys+numberKey(uint64(sub.Feed))+sub.ID, present, nil, nil)
	}
	if !sub.Expires.IsZero() {
		s.file(expiryKeys+numberKey(uint64(sub.Expires.Unix()))+key, present, nil, nil)
	}
	if sub.Travels {
		s.fileNumber(travellersKey, adjusted(s.number(travellersKey), 1, present))
	}
	for _, need := range sub.needs {
		users := adjusted(s.users(need), 1, present)
		s.file(needKeys+need, users > 0, nil, func(e *wire.Encoder) { e.Uint(users) })
	}
	s.use(sub.Owner, Quota{Subscriptions: 1, Cost: sub.Cost}, present)

	channel, _ := s.Channel(sub.Owner, sub.Channel)
	s.fileLeftover(&channel, false)
	hasOthers := channel.Subscriptions > 1 || present && channel.Subscriptions > 0
	// This follows isCounted without its look-up: only the namesake, or else a lone member, makes a difference.
	if isNamesake := sub.ID == sub.Channel; !channel.Declared && isNamesake == hasOthers {
		s.use(sub.Owner, Quota{Channels: 1}, present != isNamesake)
	}
	if channel.Subscriptions, channel.emptied = adjusted(channel.Subscriptions, 1, present), 0; !present {
		channel.emptied = uint64(now.Unix())
	}
	s.fileLeftover(&channel, true)
	s.file(channelKeys+sub.Owner+"/"+sub.Channel, true, nil, channel.encode)
}

func (s *State) fileChannel(channel Channel, present bool, step uint64) {
	key := channel.Owner + "/" + channel.ID
	before, existed := s.Channel(channel.Owner, channel.ID)
	if !existed {
		channel.Step = step
		s.feeds++
	}
	if counted := present && s.isCounted(&channel); counted != s.isCounted(&before) {
		s.use(channel.Owner, Quota{Channels: 1}, counted)
	}
	s.fileLeftover(&before, false)
	if pushed := present && channel.Push.Kind != NoPush; pushed != (before.Push.Kind != NoPush) {
		s.file(pushKeys+numberKey(uint64(channel.Feed)), pushed, nil, func(e *wire.Encoder) { e.Data = append(e.Data, key...) })
	}
	if existed != present {
		s.Counts.Channels = adjusted(s.Counts.Channels, 1, present)
	}
	s.file(channelKeys+key, present, nil, channel.encode)
}

func (s *State) use(owner string, amount Quota, more bool) {
	usage := s.Usage(owner)
	usage.Subscriptions = adjusted(usage.Subscriptions, amount.Subscriptions, more)
	usage.Cost = adjusted(usage.Cost, amount.Cost, more)
	usage.Channels = adjusted(usage.Channels, amount.Channels, more)
	s.file(usageKeys+owner, usage != Quota{}, nil, usage.encode)
}

// users returns how many subscriptions use the term or function with a key.
func (s *State) users(key string) uint64 {
	value, _ := s.entries.Get(needKeys + key)
	return decoder(value).Uint()
}
