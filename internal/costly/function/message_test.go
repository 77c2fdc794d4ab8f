package function

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/hark/hark/internal/event"
)

var replies = map[string]string{
	`{"result":null}`: "null",
	"{\"a\":[{}],\r\n\"result\" : [ 1.0E2, \"a \\\" \\\\\" ] }": `[1.0E2,"a \" \\"]`,
	`{"r\u0065sult":"\u00e9\ud800"}`:                            `"\u00e9\ud800"`,
	`{"result":1,"result":{"a":1,"a":2}}`:                       `{"a":1,"a":2}`,
	``:                                                          "",
	`1`:                                                         "",
	`{}`:                                                        "",
	`{"Result":1}`:                                              "",
	`{"a":{"result":1}}`:                                        "",
	`{"result":NaN}`:                                            "",
	`{"result":1`:                                               "",
	`{"result":1,}`:                                             "",
	`{"result":1}{"result":2}`:                                  "",
	"{\"result\":\"\xff\"}":                                     "",
	"\x1b]0;title\a":                                            "",
}

func TestReplies(t *testing.T) {
	for reply, want := range replies {
		if got, err := resultOf([]byte(reply)); string(got) != want || (err != nil) != (want == "") {
			t.Errorf("%q gave %q and %v, want %q", reply, got, err, want)
		}
	}
}

func TestResultLimits(t *testing.T) {
	for over := range 2 {
		depth := MaxResultDepth + over
		for _, result := range []string{
			strings.Repeat("[", depth) + `"[["` + strings.Repeat("]", depth),
			`"` + strings.Repeat("x", MaxResultBytes-2+over) + `"`,
		} {
			if _, err := resultOf([]byte(`{"result": ` + result + "}")); (err != nil) != (over == 1) {
				t.Errorf("%.9s, %d over the limit: %v", result, over, err)
			}
		}
	}
}

func FuzzResultOf(f *testing.F) {
	for reply := range replies {
		f.Add([]byte(reply))
	}
	f.Fuzz(func(t *testing.T, reply []byte) {
		var members map[string]json.RawMessage
		var want bytes.Buffer
		if json.Unmarshal(reply, &members) == nil && members["result"] != nil && utf8.Valid(reply) {
			if json.Compact(&want, members["result"]) != nil || event.Validate([]byte(`{"r":`+want.String()+"}")) != nil {
				want.Reset()
			}
		}
		got, err := resultOf(reply)
		if !bytes.Equal(got, want.Bytes()) || (err == nil) != (got != nil) {
			t.Fatalf("got %q and %v, want %q", got, err, &want)
		}
		if err != nil && strings.ContainsFunc(err.Error(), unicode.IsControl) {
			t.Fatalf("%q is not safe to show", err)
		}
	})
}
