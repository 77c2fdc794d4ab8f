package ledger

import (
	"crypto/sha256"
	"time"

	"github.com/hark/hark/internal/broker/frame"
	"github.com/hark/hark/internal/broker/refusal"
	"github.com/hark/hark/internal/notice"
	"github.com/hark/hark/internal/wire"
)

// KeyLife is how long an idempotency key is honoured.
const KeyLife = 24 * time.Hour

// A digest is half of a SHA-256.
type digest [16]byte

func (b *Batch) digests() (key, fingerprint digest) {
	sum := sha256.Sum256([]byte(b.Owner + "/" + b.Key))
	body := sha256.New()
	var head wire.Encoder
	events := b.Events
	if b.Source != nil {
		head.Text("") // No topic is empty, so no list of events starts so.
		body.Write(head.Data)
		events = nil
		for _, part := range b.Source {
			events = append(events, notice.Event{Topic: b.Events[0].Topic, Data: part})
		}
	}
	for i := range events {
		event := &events[i]
		head.Data = head.Data[:0]
		head.Text(event.Topic)
		if head.Bool(b.Quiet); b.Quiet {
			head.Time(event.Time)
		}
		head.Count(len(event.Data))
		body.Write(head.Data)
		body.Write(event.Data)
	}
	return digest(sum[:]), digest(body.Sum(nil))
}

type usedKey struct {
	key, fingerprint digest
	lastSeq          uint64
	accepted         uint32
	// expires is in Unix seconds.
	expires uint32
}

// keys remembers the requests that had an idempotency key.
type keys struct {
	// queue is oldest first. Its items never change, so a snapshot can share it.
	queue []usedKey
	// places count from the first key that was ever queued, of which forgotten have left.
	places    map[digest]uint64
	forgotten uint64
}

func (k *keys) add(used usedKey) {
	k.places[used.key] = k.forgotten + uint64(len(k.queue))
	k.queue = append(k.queue, used)
}

func (k *keys) forget(now time.Time) {
	for len(k.queue) > 0 && k.queue[0].expiredAt(now) {
		delete(k.places, k.queue[0].key)
		k.queue, k.forgotten = k.queue[1:], k.forgotten+1
	}
}

func (u *usedKey) expiredAt(now time.Time) bool { return int64(u.expires) < now.Unix() }

// repeated returns the answer to a request whose key is in use.
func (k *keys) repeated(key, fingerprint digest, now time.Time) (answer, bool) {
	place, found := k.places[key]
	if !found {
		return answer{}, false
	}
	switch used := &k.queue[place-k.forgotten]; {
	case used.expiredAt(now):
		return answer{}, false
	case used.fingerprint != fingerprint:
		return answer{err: refusal.ErrKeyReused}, true
	default:
		return answer{receipt: Receipt{Accepted: int(used.accepted), LastSeq: used.lastSeq, Repeated: true}}, true
	}
}

func writeKeys(w *frame.Writer, queue []usedKey) error {
	w.Uint(uint64(len(queue)))
	for _, used := range queue {
		if err := w.End(); err != nil {
			return err
		}
		w.Bytes(used.key[:])
		w.Bytes(used.fingerprint[:])
		w.Uint(used.lastSeq)
		w.Uint(uint64(used.accepted))
		w.Uint(uint64(used.expires))
	}
	return w.End()
}

func (k *keys) read(r *frame.Reader) {
	r.Next()
	for count := r.Uint(); count > 0 && r.Next(); count-- {
		var used usedKey
		copy(used.key[:], r.Bytes())
		copy(used.fingerprint[:], r.Bytes())
		used.lastSeq, used.accepted, used.expires = r.Uint(), uint32(r.Uint()), uint32(r.Uint())
		k.add(used)
	}
}
