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
	SetExports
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
	Exports       []string
}

// Encode writes the change for DecodeChange.
func (c *Change) Encode() []byte {
	var e wire.Encoder
	c.encode(&e)
	return e.Data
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
	case SetExports:
		encodeExports(e, c.Exports)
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
	case PutChannel, PutToken, DeleteToken, SetSecret, SetExports:
		return false
	}
	return true
}

// IsOfChannel reports whether an encoded change puts or deletes a channel, without decoding it.
func IsOfChannel(data []byte) bool {
	d := wire.Decoder{Data: data}
	kind := Kind(d.Uint())
	return kind == PutChannel || kind == DeleteChannel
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
	case SetExports:
		c.Exports = decodeExports(d)
	default:
		d.Check(false)
	}
	return c, d.Err
}
