package broker

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/hark/hark/internal/broker/ledger"
	"github.com/hark/hark/internal/topic"
)

// TakeIn stores events from another site, as Ledger.TakeIn does, at the pace that publishers are held to.
// One that no publisher could have stored is left out and counts as a gap, since refusing it would stop all behind it.
func (b *Broker) TakeIn(ctx context.Context, arrival ledger.Arrival) error {
	arrival.Events = slices.DeleteFunc(slices.Clone(arrival.Events), func(e ledger.RemoteEvent) bool {
		err := cmp.Or(topic.Check(e.Topic), checkData(e.Data))
		if err == nil && bytes.IndexByte(e.Data, '\n') < 0 && bytes.IndexByte(e.Data, '\r') < 0 {
			return false
		}
		arrival.Gaps++
		b.config.Logger.Error("another site sent an event that is not one line of valid JSON on a valid topic",
			"site", arrival.Source.Site, "seq", e.Seq, "error", err)
		return true
	})
	return b.ledger.TakeIn(ctx, &arrival, func(bytes int) error { return b.admit(ctx, bytes) })
}

// takes reports whether a trial's query may see a step's event at all. It must be asked once for each, in order.
func (x *scratch) takes(step *ledger.Step) bool {
	if step.Origin == nil || x.query.Ranking == nil || !x.sees(step.Topic) {
		return !step.IsLate()
	}
	// An origin that has restarted does not know which of its best it has sent, and sends them again as late.
	return x.remote.add(step.Origin) || !step.IsLate()
}

// rememberedRemoteEvents is how many a remoteMemory holds at least. It holds at most twice that.
const rememberedRemoteEvents = 1 << 16

// A remoteMemory knows the latest events of other sites again. The zero value is empty.
type remoteMemory struct{ newer, older map[remoteName]bool }

// A remoteName has the time too, since a log that begins anew uses the same numbers.
type remoteName struct {
	site        string
	seq         uint64
	nanoseconds int64
}

func (m *remoteMemory) add(origin *ledger.Origin) (isNew bool) {
	name := remoteName{origin.Site, origin.Seq, origin.Time.UnixNano()}
	isNew = !m.newer[name] && !m.older[name]
	if m.newer == nil || len(m.newer) == rememberedRemoteEvents {
		m.newer, m.older = make(map[remoteName]bool), m.newer
	}
	m.newer[name] = true
	return isNew
}
