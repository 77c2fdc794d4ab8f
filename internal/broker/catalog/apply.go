package catalog

import (
	"time"

	"github.com/hark/hark/internal/wire"
)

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
	case SetExports:
		s.file(exportKeys+numberKey(step), true, nil, func(e *wire.Encoder) { encodeExports(e, c.Exports) })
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
		s.fileNumber(needKeys+need, adjusted(s.users(need), 1, present))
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
func (s *State) users(key string) uint64 { return s.number(needKeys + key) }

func (s *State) number(key string) uint64 {
	value, _ := s.entries.Get(key)
	return decoder(value).Uint()
}

func (s *State) fileNumber(key string, number uint64) {
	s.file(key, number > 0, nil, func(e *wire.Encoder) { e.Uint(number) })
}
