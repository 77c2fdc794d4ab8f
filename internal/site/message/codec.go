package message

import (
	"math"
	"time"

	"github.com/hark/hark/internal/broker/ledger"
	"github.com/hark/hark/internal/site/interest"
	"github.com/hark/hark/internal/site/routing"
	"github.com/hark/hark/internal/wire"
)

// MaxNameBytes bounds the name of a site.
const MaxNameBytes = 63

type encoder struct {
	wire.Encoder
	dictionary *Dictionary
}

type decoder struct {
	wire.Decoder
	dictionary *Dictionary
}

// Encode returns a message's bytes. The dictionary is that of the connection which it goes out on next, or nil.
func Encode(m *Message, dictionary *Dictionary) []byte {
	e := encoder{wire.Encoder{Data: make([]byte, 0, m.Size())}, dictionary}
	e.Uint(uint64(m.Body.kind()))
	e.Text(m.From)
	e.Text(m.To)
	e.Uint(m.Hops)
	m.Body.encode(&e)
	return e.Data
}

// Decode returns a message that shares data. After an error the dictionary is of no more use.
func Decode(data []byte, dictionary *Dictionary) (*Message, error) {
	d := decoder{wire.Decoder{Data: data}, dictionary}
	m := &Message{Body: newBody(kind(d.Uint())), From: d.name(), To: d.name(), Hops: d.Uint()}
	if d.Check(m.Body != nil) {
		m.Body.decode(&d)
	}
	if !d.Check(len(d.Data) == 0) {
		return nil, d.Err
	}
	return m, nil
}

func newBody(k kind) Body {
	switch k {
	case advertsKind:
		return new(Adverts)
	case openKind:
		return new(Open)
	case interestKind:
		return new(Interest)
	case ackKind:
		return new(Ack)
	case parcelKind:
		return new(Parcel)
	case progressKind:
		return new(Progress)
	case unknownKind:
		return new(Unknown)
	case gossipKind:
		return new(Gossip)
	}
	return nil
}

func (d *decoder) name() string {
	name := d.Bytes()
	d.Check(len(name) <= MaxNameBytes)
	return string(name)
}

func (d *decoder) sites() int {
	if count := d.Count(); d.Check(count <= routing.MaxSites) {
		return count
	}
	return 0
}

func (*Adverts) kind() kind { return advertsKind }

func (a *Adverts) encode(e *encoder) {
	e.Count(len(a.List))
	for _, advert := range a.List {
		e.Text(advert.Site)
		e.Uint(uint64(advert.Log))
		e.Uint(advert.Run)
		e.Uint(advert.Serial)
		e.Count(len(advert.Neighbours))
		for _, name := range advert.Neighbours {
			e.Text(name)
		}
	}
}

func (a *Adverts) decode(d *decoder) {
	for range d.sites() {
		advert := routing.Advert{Site: d.name(), Log: uint32(d.Uint()), Run: d.Uint(), Serial: d.Uint()}
		for range d.sites() {
			advert.Neighbours = append(advert.Neighbours, d.name())
		}
		d.Check(advert.Site != "")
		a.List = append(a.List, advert)
	}
}

func (*Open) kind() kind { return openKind }

func (o *Open) encode(e *encoder) {
	e.Uint(o.Stream)
	e.Uint(uint64(o.Log))
	o.After.Encode(&e.Encoder)
}

func (o *Open) decode(d *decoder) {
	*o = Open{d.Uint(), uint32(d.Uint()), ledger.DecodeMark(&d.Decoder)}
}

func (*Interest) kind() kind { return interestKind }

func (i *Interest) encode(e *encoder) {
	e.Uint(i.Stream)
	e.shared(i.Piece)
}

func (i *Interest) decode(d *decoder) { *i = Interest{d.Uint(), d.shared()} }

func (r Rounds) encode(e *encoder) {
	e.Uint(r.Interest)
	e.Uint(r.Resend)
}

func (d *decoder) rounds() Rounds { return Rounds{d.Uint(), d.Uint()} }

func (*Ack) kind() kind { return ackKind }

func (a *Ack) encode(e *encoder) {
	e.Uint(a.Stream)
	e.Uint(a.Stored)
	e.Uint(a.Have)
	a.Rounds.encode(e)
}

func (a *Ack) decode(d *decoder) { *a = Ack{d.Uint(), d.Uint(), d.Uint(), d.rounds()} }

func (*Parcel) kind() kind { return parcelKind }

func (p *Parcel) encode(e *encoder) {
	p.Mark.Encode(&e.Encoder)
	e.Uint(p.Gap.Trimmed)
	e.Bool(p.Gap.Restored)
	e.Count(len(p.Events))
	for _, event := range p.Events {
		e.shared(event)
	}
}

func (p *Parcel) decode(d *decoder) {
	p.Mark, p.Gap = ledger.DecodeMark(&d.Decoder), Gap{d.Uint(), d.Bool()}
	for count := d.Count(); count > 0 && d.Err == nil; count-- {
		p.Events = append(p.Events, d.shared())
	}
}

func (*Progress) kind() kind { return progressKind }

func (p *Progress) encode(e *encoder) {
	p.Mark.Encode(&e.Encoder)
	p.Summary.Encode(&e.Encoder)
	p.Rounds.encode(e)
	e.Uint(uint64(max(0, p.Behind)))
}

func (p *Progress) decode(d *decoder) {
	*p = Progress{ledger.DecodeMark(&d.Decoder), interest.DecodeVersion(&d.Decoder), d.rounds(), time.Duration(min(d.Uint(), math.MaxInt64))}
}

func (*Unknown) kind() kind { return unknownKind }

func (u *Unknown) encode(e *encoder) { e.Uint(u.Stream) }

func (u *Unknown) decode(d *decoder) { u.Stream = d.Uint() }

func (*Gossip) kind() kind { return gossipKind }

func (g *Gossip) encode(e *encoder) { e.Bytes(g.Data) }

func (g *Gossip) decode(d *decoder) { g.Data = d.Bytes() }
