package site

import (
	"fmt"
	"strconv"
	"time"

	"github.com/hark/hark/internal/site/gossip"
	"github.com/hark/hark/internal/site/message"
)

// gossipName is a stream's name in gossip. A home draws the number at random, and has each origin's apart.
func gossipName(origin, home string, stream uint64) string {
	return origin + " " + home + " " + strconv.FormatUint(stream, 36)
}

// hold keeps a parcel that passes for sites that turn out to lack it. One that is stuck here is spread too.
func (m *mesh) hold(passing *message.Message, stuck bool, now time.Time) {
	mark, keep := passing.Body.(*message.Parcel).Mark, m.gossip.Hold
	if stuck {
		keep = m.gossip.Spread
	}
	// Without its hops, it is the same bytes at every site.
	data := message.Encode(&message.Message{From: passing.From, To: passing.To, Body: passing.Body}, nil)
	err := keep(now, gossip.ID{Stream: gossipName(passing.From, passing.To, mark.Stream), Number: mark.Parcel}, data)
	m.complain("gossip cannot keep a parcel", passing.From, err, now)
}

// want tells gossip where an intake stands.
func (m *mesh) want(in *intake, now time.Time) {
	if in.wanting != in.Stream() {
		m.gossip.Forget(in.gossipName)
		in.wanting, in.gossipName = in.Stream(), gossipName(in.source.Site, m.Name, in.Stream())
	}
	if in.wanting != 0 {
		m.complain("gossip cannot repair a stream", in.source.Site, m.gossip.Want(now, in.gossipName, in.Have()+1), now)
	}
}

func (m *mesh) actOnGossip(output gossip.Output, now time.Time) {
	for _, told := range output.Messages {
		m.send(told.To, &message.Gossip{Data: told.Data}, now)
	}
	for _, recovered := range output.Recovered {
		m.complain("gossip gave a parcel that makes no sense", m.Name, m.takeRecovered(recovered.Data, now), now)
	}
}

func (m *mesh) takeRecovered(data []byte, now time.Time) error {
	recovered, err := message.Decode(data, nil)
	if err != nil {
		return err
	}
	parcel, is := recovered.Body.(*message.Parcel)
	if !is || recovered.To != m.Name {
		return fmt.Errorf("it is a %T for %q", recovered.Body, recovered.To)
	}
	if in := m.intakes[recovered.From]; in != nil && m.takeParcel(in, parcel, now) {
		m.counts.Gossiped++
	}
	return nil
}
