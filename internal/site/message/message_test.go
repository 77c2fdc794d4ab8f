package message

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"github.com/hark/hark/internal/broker/ledger"
	"github.com/hark/hark/internal/notice"
	"github.com/hark/hark/internal/site/interest"
	"github.com/hark/hark/internal/site/routing"
)

var sampleEvent = ledger.RemoteEvent{Event: notice.Event{Seq: 7, Topic: "a.b", Time: time.Unix(1e9, 5).UTC(), Data: []byte(`{"x":1}`)}, Late: true}

func samples() (all []*Message) {
	mark, event := ledger.Mark{Epoch: 1, Step: 2, Seq: 3, Stream: 4, Parcel: 5}, EncodeEvent(&sampleEvent)
	for _, body := range []Body{
		&Adverts{[]routing.Advert{{Site: "a", Log: 1, Run: 2, Serial: 3, Neighbours: []string{"b", "c"}}, {Site: "b"}}},
		&Open{1, 2, mark},
		&Interest{1, []byte("piece")},
		&Ack{1, 2, 3, Rounds{4, 5}},
		&Parcel{mark, Gap{9, true}, [][]byte{event, event}},
		&Progress{mark, interest.Version{Series: 1, Length: 2, Step: 3}, Rounds{4, 5}, time.Second},
		&Unknown{1},
		&Gossip{[]byte("rumour")},
	} {
		all = append(all, &Message{"east", "west", 3, body})
	}
	return all
}

func TestMessagesComeBackWholeOrNotAtAll(t *testing.T) {
	for _, sent := range samples() {
		data := Encode(sent, new(Dictionary))
		if got, err := Decode(data, new(Dictionary)); err != nil || !reflect.DeepEqual(got, sent) {
			t.Errorf("%T: got %+v, %v", sent.Body, got, err)
		}
		for size := range data {
			if _, err := Decode(data[:size], new(Dictionary)); err == nil {
				t.Errorf("%T: %d bytes of %d were taken", sent.Body, size, len(data))
			}
		}
	}
	if got, err := DecodeEvent(EncodeEvent(&sampleEvent)); err != nil || !reflect.DeepEqual(got, sampleEvent) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestDictionariesAgreeAndStayBounded(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var events [][]byte
	for i := range 200 {
		events = append(events, bytes.Repeat([]byte{byte(i)}, 1+random.IntN(200_000)))
	}
	var out, in Dictionary
	for range 500 {
		sent := &Message{Body: &Parcel{Events: [][]byte{events[random.IntN(len(events))], events[random.IntN(len(events))]}}}
		for again := range 2 {
			data := Encode(sent, &out)
			got, err := Decode(data, &in)
			if err != nil || !reflect.DeepEqual(got, sent) || out.size > dictionaryBytes || len(out.numbers) > len(out.entries) {
				t.Fatalf("the ends differ, or %d bytes are too many: %v", out.size, err)
			}
			// The second event may push the first out, but then is surely there itself.
			if again == 1 && len(data) > 50+max(len(got.Body.(*Parcel).Events[0]), len(got.Body.(*Parcel).Events[1])) {
				t.Fatalf("a repeat took %d bytes", len(data))
			}
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, m := range samples() {
		f.Add(Encode(m, new(Dictionary)))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		_, _ = DecodeEvent(data)
		m, err := Decode(data, new(Dictionary))
		if err != nil {
			return
		}
		if again, err := Decode(Encode(m, new(Dictionary)), new(Dictionary)); err != nil || !reflect.DeepEqual(again, m) {
			t.Fatalf("got %+v, %v; want %+v", again, err, m)
		}
	})
}

// If these bytes change, so must the version of the protocol in package site.
func TestMessagesKeepTheirFormat(t *testing.T) {
	hash := sha256.New()
	for _, m := range samples() {
		hash.Write(Encode(m, new(Dictionary)))
	}
	if got := fmt.Sprintf("%x", hash.Sum(nil)); got != "12f6b8b41e5dce8672bce7e3dcb7365292ce300f039e4a802844b0be0154662a" {
		t.Errorf("their hash is %s", got)
	}
}
