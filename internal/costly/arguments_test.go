package costly_test

import (
	"bytes"
	"context"
	"encoding/json"
	"testing"
)

type recorder struct{ requests []string }

func (r *recorder) Call(_ context.Context, request []byte) ([]byte, error) {
	r.requests = append(r.requests, string(request))
	return []byte(`{"result":true}`), nil
}

func (*recorder) Close() error { return nil }

func TestJSONOfArguments(t *testing.T) {
	const data = `{"n":1.50,"big":18446744073709551615,"huge":1e999,"t":"A \u0041\n","no":false,"nil":null,"none":[],
		"o":{"b":[1,{"c":"x y"}],"a":null},"one":[{"x":1}],"rows":[{"x":[1,2]},[{"x":null}],{"y":3},{"x":"z"}],
		"a.b":7,"twice":1,"twice":2,"at":"2024-05-01T00:00:01Z","half":"\ud800"}`
	var pretty bytes.Buffer
	must(0, json.Indent(&pretty, []byte(data), "", "\t"))
	// Without a wanted value, no call is made.
	for arguments, want := range map[string]string{
		"":                               `[]`,
		"n, big, huge, t, no":            `[1.50,18446744073709551615,1e999,"A \u0041\n",false]`,
		"o, o.b, o.b[1], o.b.c":          `[{"b":[1,{"c":"x y"}],"a":null},[1,{"c":"x y"}],{"c":"x y"},["x y"]]`,
		"one.x, one[0].x":                `[[1],1]`,
		"rows.x, rows.x[1]":              `[[[1,2],null,"z"],[2]]`,
		"none, none.x":                   `[[],[]]`,
		"a.b, twice":                     `[7,2]`,
		"1.0, -0, 2e3, -1.5e-9":          `[1,0,2000,-1.5e-09]`,
		"18446744073709551615":           `[18446744073709551615]`,
		"-9223372036854775807":           `[-9223372036854775807]`,
		"TRUE, FALSE, '', 'a''\"\\\n<é'": `[true,false,"","a'\"\\\u000a<é"]`,
		"DATE '1969-05-01', TIMESTAMP '2024-05-01 12:00:00.25+02:00'": `["1969-05-01","2024-05-01T10:00:00.25Z"]`,
		"n * 2, -n, count(rows), epoch(at), degree(n ~= 1 +- 1)":      `[3,-1.5,4,1714521601,0.5]`,
		"lower(t), upper(n), trim(half)":                              `["a a\u000a","1.50","` + "\ufffd" + `"]`,
		"point(n, 2), [n, 2, 3], [1]":                                 `[{"lat":1.5,"lon":2},[1.5,2,3],[1]]`,
		"coalesce(nil, missing, o.b), coalesce(nil, 5)":               `[[1,{"c":"x y"}],5]`,
		"f(o).b, f(rows).x, f(no)":                                    `[[1,{"c":"x y"}],[[1,2],null,"z"],false]`,
		"missing":                                                     "", "nil": "", "n, o.a": "", "one.y": "", "n / (n - n)": "", "t + 1": "", "point(big, 0)": "",
		"[n, t]": "", "[huge]": "", "abs(huge)": "", "coalesce(nil, missing)": "", "broken(n)": "", "f(o).a": "", "count(broken(n))": "",
	} {
		for _, data := range []string{data, pretty.String()} {
			r, sent := newRig(t), new(recorder)
			must(0, r.SetRemoteFunction("send", sent))
			matched := r.subscribe("send("+arguments+")").publish(eventOf(data)) != ""
			if got := sent.requests; want == "" && (got != nil || matched) || want != "" && (len(got) != 1 || got[0] != `{"args":`+want+`}` || !matched) {
				t.Errorf("send(%s) sent %s, want %s", arguments, got, want)
			}
		}
	}
}

func TestEqualArgumentsShareACall(t *testing.T) {
	r := newRig(t).subscribe("f(a) = 1", "f(b) = 2", "f([1, 2]) > 0", "ANY c (f(x) = 1)", "f(c.x[0]) = 1", "f(g(a)) = 1")
	r.expect(eventOf("{\"a\":[1,2],\"b\":[1,\n 2],\"c\":{\"x\":[1, 2]}}"), "0 1 2 3 4 5", "f[1] f[[1,2]] g[[1,2]]")
}

func TestCallsAndBindings(t *testing.T) {
	const data = `{"x":1,"y":0.75,"no":false,"cars":[{"x":2,"seats":[{"x":4}]},{"x":3,"seats":[{"x":5}]}]}`
	for _, c := range []struct{ query, notes, calls string }{
		{"f(x) AS ?a OR g(y) AS ?b", `0{"a":1}`, "f[1]"},
		{"x = 1 OR g(y) AS ?b", `0`, ""},
		{"g(y) AS ?b OR x = 1", `0{"b":0.75}`, "g[0.75]"},
		{"f(y) AS ?a AND f(y) OR f(x) AS ?b", `0{"b":1}`, "f[0.75] f[1]"},
		{"(f(x) AS ?a OR no) AND g(y) AS ?a", `0{"a":0.75}`, "f[1] g[0.75]"},
		{"f(y) AS ?a AND f(y) OR g(y) AS ?b AND g(y)", `0{"a":0.75}`, "f[0.75] g[0.75]"},
		{"NOT f(no) AS ?a", `0`, "f[false]"},
		{"NOT broken(x) AS ?a OR broken(x) IS NULL OR broken(x) IS NOT NULL OR NOT ANY broken(x) (x = 1)", "", ""},
		{"broken(x) IS NOT TRUE AND coalesce(broken(x), 2) = 2", "0", ""},
		{"ANY cars (f(x) AS ?a AND ANY seats (x = 5 AND ?a = 3))", `0{"a":3}`, "f[3]"},
		// The variable's call, and the calls in its argument, keep the scopes of where they stand.
		{"ANY cars (x = 3 AND f(degree(ANY seats (g(x) = 5))) AS ?a AND ANY seats (?a = 1))", `0{"a":1}`, "f[1] g[5]"},
		// Cheap tests that are graded decide, as they stay below the cut or above the rest.
		{"ANY cars (x IS rising(2, 6) AND f(x) > 0)", "", ""},
		{"NOT ANY cars (x IS rising(0, 4) OR f(x) > 0)", "", ""},
		{"(y IS rising(0, 1) OR f(x) > 0) IS NOT TRUE", "", ""},
		{"(f(x) OR y IS rising(0, 1)) AND x IS rising(0, 2) TOP 1 BY x * degree() PER 1h", "0", ""},
	} {
		t.Run(c.query, func(t *testing.T) { newRig(t).subscribe(c.query).expect(eventOf(data), c.notes, c.calls) })
	}
}

func TestUntilCallsOnlyWhatCanClear(t *testing.T) {
	r := newRig(t).subscribe("x > 5 ONCE PER id UNTIL x IS falling(0, 4) AND f(ok)")
	r.expect(eventOf(`{"id":1,"x":1,"ok":true}`), "", "")
	r.expect(eventOf(`{"id":1,"x":9,"ok":true}`), "0", "")
	r.expect(eventOf(`{"id":1,"x":3,"ok":true}`), "", "")
	r.expect(eventOf(`{"id":2,"x":1,"ok":true}`), "", "")
	r.expect(eventOf(`{"id":1,"x":1,"ok":false}`), "", "f[false]")
	r.expect(eventOf(`{"id":1,"x":1,"ok":true}`), "0", "f[true]")
}
