package gossip

import (
	"errors"
	"fmt"

	"github.com/hark/hark/internal/site/coding"
	"github.com/hark/hark/internal/wire"
)

const (
	version = 1
	// packetHeading is at least what a packet takes beside its stream's name and payload.
	packetHeading = 24 + GenerationSize
)

// ErrDamaged is the error for a message that no node wrote.
var ErrDamaged = errors.New("the gossip message is damaged or cut short")

// A message is its version and then these four lists, each after its length.
type message struct {
	pulls    []pull
	offers   []offer
	requests []request
	packets  []packet
}

// A pull asks for a stream from a number on, but for the holdings of that
// number's generation and the following ones.
type pull struct {
	next     ID
	holdings []holding
}

// A holding lists a generation's known parcels, and the first position of
// each undecoded combination.
type holding struct{ known, mixed set }

type offer struct {
	key
	positions set
}

// A request takes up a part of an offer.
type request struct {
	offer
	holding
}

// A packet is a combination or, without coefficients, the parcel at a position.
type packet struct {
	key
	// hops counts the links that a rumour may cross, this one included.
	hops     int
	position int
	coding.Packet
}

func (p packet) parts() set {
	if p.Coefficients == nil {
		return only(p.position)
	}
	return support(p.Packet)
}

func (m message) empty() bool {
	return len(m.pulls)+len(m.offers)+len(m.requests)+len(m.packets) == 0
}

type encoder struct{ wire.Encoder }

func (m message) encode() []byte {
	var e encoder
	e.Uint(version)
	writeList(&e, m.pulls, e.pull)
	writeList(&e, m.offers, e.offer)
	writeList(&e, m.requests, func(r request) { e.offer(r.offer); e.holding(r.holding) })
	writeList(&e, m.packets, e.packet)
	return e.Data
}

func writeList[T any](e *encoder, items []T, write func(T)) {
	e.Count(len(items))
	for _, item := range items {
		write(item)
	}
}

func (e *encoder) key(k key)         { e.Text(k.stream); e.Uint(k.index) }
func (e *encoder) offer(o offer)     { e.key(o.key); e.Uint(uint64(o.positions)) }
func (e *encoder) holding(h holding) { e.Uint(uint64(h.known)); e.Uint(uint64(h.mixed)) }

func (e *encoder) pull(p pull) {
	e.Text(p.next.Stream)
	e.Uint(p.next.Number)
	writeList(e, p.holdings, e.holding)
}

func (e *encoder) packet(p packet) {
	e.key(p.key)
	e.Uint(uint64(p.hops))
	e.Bytes(p.Coefficients)
	if p.Coefficients == nil {
		e.Uint(uint64(p.position))
	}
	e.Bytes(p.Payload)
}

type decoder struct{ wire.Decoder }

// decode returns a message whose packets point into data.
func decode(data []byte) (message, error) {
	d := decoder{wire.Decoder{Data: data}}
	if theirs := d.Uint(); d.Err == nil && theirs != version {
		return message{}, fmt.Errorf("the gossip message has version %d, and this site speaks %d", theirs, version)
	}
	d.Check(len(data) <= MaxMessage)
	m := message{
		pulls:    readList(&d, maxRecords, d.pull),
		offers:   readList(&d, maxRecords, d.offer),
		requests: readList(&d, maxRecords, func() request { return request{d.offer(), d.holding()} }),
		packets:  readList(&d, maxPackets, d.packet),
	}
	if !d.Check(len(d.Data) == 0) {
		return message{}, ErrDamaged
	}
	return m, nil
}

func readList[T any](d *decoder, limit uint64, read func() T) (items []T) {
	for count := d.upTo(limit); count > 0 && d.Err == nil; count-- {
		items = append(items, read())
	}
	return items
}

func (d *decoder) upTo(limit uint64) uint64 {
	if n := d.Uint(); d.Check(n <= limit) {
		return n
	}
	return 0
}

func (d *decoder) bytesUpTo(limit int) []byte {
	if data := d.Bytes(); d.Check(len(data) <= limit) {
		return data
	}
	return nil
}

func (d *decoder) stream() string   { return string(d.bytesUpTo(MaxStream)) }
func (d *decoder) set() set         { return set(d.upTo(uint64(everything))) }
func (d *decoder) key() key         { return key{d.stream(), d.upTo(maxNumber / GenerationSize)} }
func (d *decoder) offer() offer     { return offer{d.key(), d.set()} }
func (d *decoder) holding() holding { return holding{d.set(), d.set()} }

func (d *decoder) pull() pull {
	return pull{ID{d.stream(), d.upTo(maxNumber)}, readList(d, windowGenerations, d.holding)}
}

func (d *decoder) packet() packet {
	p := packet{key: d.key(), hops: int(d.upTo(maxHops))}
	if coefficients := d.Bytes(); len(coefficients) > 0 {
		d.Check(len(coefficients) == GenerationSize)
		p.Coefficients, p.Payload = coefficients, d.bytesUpTo(maxSymbol)
	} else {
		p.position, p.Payload = int(d.upTo(GenerationSize-1)), d.bytesUpTo(MaxParcel)
	}
	return p
}
