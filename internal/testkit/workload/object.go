package workload

import (
	"fmt"
	"strconv"
)

var (
	services = evenLabels("svc-", 50)
	tags     = evenLabels("tag", 40)
)

// object is the members of a JSON object so far, each followed by a comma.
type object []byte

func (o object) raw(key, value string) object {
	return append(o, `"`+key+`":`+value+`,`...)
}

func (o object) text(key, value string) object  { return o.raw(key, `"`+value+`"`) }
func (o object) whole(key string, n int) object { return o.raw(key, strconv.Itoa(n)) }

func (o object) flag(key string, value bool) object { return o.raw(key, strconv.FormatBool(value)) }

func (o object) decimal(key string, value float64, decimals int) object {
	return o.raw(key, strconv.FormatFloat(value, 'f', decimals, 64))
}

func (o object) closed() []byte { return []byte("{" + string(o[:len(o)-1]) + "}") }

// envelope makes an event of about 400 bytes. The fields that queries test stand early, midway and
// late among others, so that a matcher has to read the whole of it.
func envelope(s source, topic string, early, midway, late object) Event {
	const firstMillisecond = 1_790_000_000_000
	event := object{}.
		text("id", fmt.Sprintf("%016x", s.Bits())).
		raw("ts", strconv.FormatInt(firstMillisecond+int64(s.Below(1e9)), 10))
	event = append(event, early...).text("source", services.draw(s)+".prod.internal")
	event = append(event, midway...).
		text("note", "checked by the morning shift and sent on to the depot with no changes made").
		raw("meta", fmt.Sprintf(`{"trace":"%016x%016x","attempt":%d}`, s.Bits(), s.Bits(), s.Below(4))).
		raw("tags", `["`+tags.draw(s)+`","`+tags.draw(s)+`"]`)
	event = append(event, late...).whole("version", s.Whole(1, 3))
	return Event{Topic: topic, Data: event.closed()}
}
