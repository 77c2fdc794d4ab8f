package gossip

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/hark/hark/internal/site/coding"
)

func sampleMessage() message {
	k := key{stream, 0}
	return message{
		pulls:    []pull{{ID{stream, 3}, []holding{{0x30, 0x40}}}},
		offers:   []offer{{key{stream, 1}, 0xFF}},
		requests: []request{{offer{k, 0x0F}, holding{0x10, 0x01}}},
		packets: []packet{
			{k, 2, 9, coding.Packet{Payload: []byte("plain")}},
			{k, 3, 0, coding.Packet{Coefficients: bytes.Repeat([]byte{7}, GenerationSize), Payload: []byte("a combination")}},
		},
	}
}

func TestMessageIsReadWholeOrNotAtAll(t *testing.T) {
	data := sampleMessage().encode()
	if got, err := decode(data); err != nil || !reflect.DeepEqual(got, sampleMessage()) {
		t.Fatalf("read %+v, %v", got, err)
	}
	w := newNetwork(t, DefaultConfig(), 2, 1)
	for length := range data {
		if _, err := w.nodes["0"].Receive(w.now, "1", data[:length]); err == nil || w.nodes["0"].Stats() != (Stats{}) {
			t.Fatalf("%d bytes gave %v and %+v", length, err, w.nodes["0"].Stats())
		}
	}
	data[0]++
	if _, err := decode(data); err == nil || !strings.Contains(err.Error(), "version 2") {
		t.Errorf("another version gave %v", err)
	}
}

func TestMemoryIsBoundedWhateverAPeerSends(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, style := range Styles() {
		config := DefaultConfig()
		config.Style, config.BufferBytes, config.BufferParcels = style, minBuffer, 40
		w := newNetwork(t, config, 2, 1)
		for range 2000 {
			p := packet{key: key{strings.Repeat("s", random.IntN(3)*MaxStream/2), random.Uint64N(20)}, hops: random.IntN(4), position: random.IntN(GenerationSize)}
			p.Payload = make([]byte, random.IntN(maxSymbol))
			if random.IntN(2) == 0 {
				p.Coefficients = make([]byte, GenerationSize)
				for range random.IntN(4) {
					p.Coefficients[random.IntN(GenerationSize)] = byte(random.Uint32())
				}
			}
			_, _ = w.nodes["0"].Receive(w.now, "1", message{packets: []packet{p}}.encode()) // Many decode to nonsense.
			checkBuffer(t, w.nodes["0"])
			if random.IntN(20) == 0 {
				w.now = w.now.Add(config.Interval)
				w.nodes["0"].Tick(w.now)
			}
		}
	}
}

func FuzzReceive(f *testing.F) {
	f.Add(sampleMessage().encode(), message{pulls: []pull{{next: ID{stream, 0}}}}.encode(), uint8(0))
	f.Add(message{packets: sampleMessage().packets}.encode(), sampleMessage().encode(), uint8(5))
	f.Fuzz(func(t *testing.T, first, second []byte, variant uint8) {
		config := DefaultConfig()
		config.Style, config.BufferParcels, config.MessageParcels = Styles()[variant%3], 8, 3
		w := newNetwork(t, config, 2, 1)
		node := w.nodes["0"]
		for range 6 {
			w.hold(20, "0")
		}
		if variant&4 != 0 {
			w.want("0", 7)
		}
		for _, data := range [][]byte{first, second} {
			if m, err := decode(data); err == nil {
				if again, err := decode(m.encode()); err != nil || !reflect.DeepEqual(again, m) {
					t.Fatalf("%+v came back as %+v, %v", m, again, err)
				}
			}
			w.now = w.now.Add(config.Patience)
			output, _ := node.Receive(w.now, "1", data)
			for _, sent := range append(output.Messages, node.Tick(w.now).Messages...) {
				if _, err := decode(sent.Data); err != nil {
					t.Fatalf("sent %x: %v", sent.Data, err)
				}
			}
			checkBuffer(t, node)
		}
	})
}

// If these bytes change, so must version.
func TestMessagesKeepTheirFormat(t *testing.T) {
	if got := fmt.Sprintf("%x", sha256.Sum256(sampleMessage().encode())); got != "f436bedd4eca59371ce5715eaaab2fe96ca60d071e0f18a5f41a2cbd18c0df9c" {
		t.Errorf("their hash is %s", got)
	}
	if got := checksum(ID{"s", 1}, []byte("parcel")); got != 0xdf8d191dc76119ac {
		t.Errorf("the checksum is %#x", got)
	}
}
