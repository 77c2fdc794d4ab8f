package gossip

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hark/hark/internal/site/coding"
)

// Limits that every site shares.
const (
	// MaxParcel is the size of the largest parcel: 8 MiB, and room for a heading.
	MaxParcel = 8<<20 + 64<<10
	// MaxMessage is the size of the largest message.
	MaxMessage = MaxParcel + 1<<10
	// MaxStream is the length of the longest name of a stream.
	MaxStream = 512
	// MaxWants is how many streams a node can want at once.
	MaxWants = 4096
	// MaxCoded is the size of the largest parcel that is combined with others.
	MaxCoded = 16 << 10
	// GenerationSize is how many consecutive parcels can be combined.
	GenerationSize = 32

	maxNumber = 1<<63 - 1
	// A digest speaks of at most maxRecords streams, and of windowGenerations
	// generations of each. An offer speaks of at most maxRecords generations.
	maxRecords        = 64
	windowGenerations = 32
	maxPackets        = windowGenerations * GenerationSize
	maxHops           = 255
	// minBuffer has room to decode a generation of the largest coded parcels.
	minBuffer = 1 << 20
)

// A Style says who starts an exchange. A node answers its peers in any style.
type Style string

// The styles.
const (
	// Push sends what Spread was given to random peers, which do likewise.
	Push Style = "push"
	// Pull tells random peers what a stalled stream lacks, and they send it.
	Pull Style = "pull"
	// PushPull pulls, and also offers the numbers of what Spread was given.
	// Peers that lack those parcels ask for them, and offer them in turn.
	PushPull Style = "push-pull"
)

// Styles lists the styles.
func Styles() []Style { return []Style{Push, Pull, PushPull} }

// Config holds a node's settings. Start from DefaultConfig.
type Config struct {
	Style Style
	// Fanout is how many peers are chosen in a round.
	Fanout int
	// Forwards is how many times a node pushes or offers a parcel, and Hops
	// how many links that takes it from the node where it was spread.
	Forwards, Hops int

	// BufferBytes (at least 1 MiB) and BufferParcels bound what is held. The
	// oldest goes first, and also after Lifetime.
	BufferBytes, BufferParcels int
	Lifetime                   time.Duration

	// RoundBytes is what one peer is sent in a round, on average: a larger
	// parcel goes alone, and that peer then waits. MessageParcels bounds the
	// parcels and combinations in one message.
	RoundBytes, MessageParcels int

	// Interval is the length of a round.
	Interval time.Duration
	// Patience is how long the links get before gossip steps in. A stream is
	// pulled only after standing still so long, and a parcel is given to a
	// pull only after being held so long. Keep it above a round trip.
	Patience time.Duration
	// Rest is the longest pause between pulls of a stream that yield nothing.
	Rest time.Duration

	// Coded lets a node send combinations, with coefficients from Field.
	Coded bool
	Field coding.Field
	// Blind leaves out of digests what the node holds.
	Blind bool
	// Multicast says that a stream has several destinations, so that a node
	// passes on even what it wants itself.
	Multicast bool
}

// DefaultConfig returns the settings for linked sites.
func DefaultConfig() Config {
	return Config{
		Style: PushPull, Fanout: 2, Forwards: 4, Hops: 4,
		BufferBytes: 32 << 20, BufferParcels: 16384, Lifetime: time.Minute,
		RoundBytes: 256 << 10, MessageParcels: maxPackets,
		Interval: 200 * time.Millisecond, Patience: 500 * time.Millisecond, Rest: 2 * time.Second,
		Coded: true, Field: coding.GF256,
	}
}

// Check says what is wrong with the settings, if anything.
func (c Config) Check() error {
	switch {
	case !slices.Contains(Styles(), c.Style):
		return fmt.Errorf("the gossip style is push, pull or push-pull, not %q", c.Style)
	case c.Fanout < 1 || c.Forwards < 1:
		return errors.New("the gossip fan-out and forwards must be at least 1")
	case c.Hops < 1 || c.Hops > maxHops:
		return fmt.Errorf("gossip travels 1 to %d hops, not %d", maxHops, c.Hops)
	case c.BufferBytes < minBuffer || c.BufferParcels < 1:
		return errors.New("the gossip buffer must hold at least 1 MiB and one parcel")
	case c.RoundBytes < 1 || c.RoundBytes > MaxParcel:
		return fmt.Errorf("a gossip round carries 1 to %d bytes, not %d", MaxParcel, c.RoundBytes)
	case c.MessageParcels < 1 || c.MessageParcels > maxPackets:
		return fmt.Errorf("a gossip message carries 1 to %d parcels, not %d", maxPackets, c.MessageParcels)
	case c.Interval <= 0 || c.Lifetime <= 0 || c.Patience < 0 || c.Rest < 0:
		return errors.New("the gossip interval and lifetime must be above 0, and its patience and rest at least 0")
	case c.Coded && !c.Field.Valid():
		return fmt.Errorf("coefficients have 1, 2, 4 or 8 bits, not %d", uint8(c.Field))
	}
	return nil
}
