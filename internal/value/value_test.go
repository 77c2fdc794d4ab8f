package value

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

func TestReadings(t *testing.T) {
	text := func(s string) Value { return OfText([]byte(s)) }
	readings := []Reading{AsNumber, AsBool, AsDate, AsStrictNumber, AsStrictBool, AsText, AsStrictText}
	for _, c := range []struct {
		value Value
		want  string // For each reading: the number, t for text, or - if it cannot read.
	}{
		{Value{Kind: KindNumber, Number: Number{Float: 1}}, "1 1 0 1 - t -"}, {Value{Kind: KindNumber, Number: Number{Float: 0}}, "0 0 0 0 - t -"}, {Value{Kind: KindNumber, Number: Number{Float: -2}}, "-2 - -1 -2 - t -"},
		{Value{Kind: KindBool, Number: Number{Float: 1}}, "- 1 - - 1 t -"}, {Value{Kind: KindBool}, "- 0 - - 0 t -"},
		{Value{Kind: KindObject}, "- - - - - - -"},
		{text(" +007 "), "7 - - - - t t"}, {text("1e3"), "1000 - - - - t t"}, {text("1"), "1 1 - - - t t"}, {text("0"), "0 0 - - - t t"},
		{text("1.0"), "1 - - - - t t"}, {text("TRUE"), "- 1 - - - t t"}, {text("Yes"), "- 1 - - - t t"}, {text("fAlse"), "- 0 - - - t t"},
		{text("NO"), "- 0 - - - t t"}, {text("falsey"), "- - - - - t t"}, {text(""), "- - - - - t t"}, {text("NaN"), "- - - - - t t"},
		{text("1970-01-02T23:00-02:00"), "- - 2 - - t t"},
	} {
		var got []string
		for _, reading := range readings {
			switch number, _ := c.value.Read(reading); {
			case !c.value.Readable(reading):
				got = append(got, "-")
			case reading.IsText():
				got = append(got, "t")
			default:
				got = append(got, fmt.Sprint(number.Float))
			}
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%+v: got %v, want %s", c.value, got, c.want)
		}
	}
}

func TestNormalizeLeavesTheBufferAlone(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	characters := []rune("ae é\u0301\u0323\u212a\u212b\u1100\u1161\u11a8\u0344東\u0958\u0f73\u0bc6\u0bbe\ufb2c\u2adc\U0001d160가")
	var buffer []byte
	for round := range 50_000 {
		text := make([]rune, random.IntN(6))
		for i := range text {
			text[i] = characters[random.IntN(len(characters))]
		}
		if round%50 == 0 {
			text = slices.Repeat(text, 40)
		}
		if round%8 == 0 {
			buffer = buffer[:0]
		}
		before := string(buffer)
		normal, grown := Normalize(buffer, []byte(string(text)))
		if buffer = grown; string(normal) != norm.NFC.String(string(text)) || !strings.HasPrefix(string(buffer), before) {
			t.Fatalf("%+q after %+q gives %+q and %+q", text, before, normal, buffer)
		}
	}
}

func TestFoldingJoinsExactlyTheCasesOfALetter(t *testing.T) {
	for r := range rune(0x1f000) {
		if fold(r) != fold(unicode.SimpleFold(r)) || !strings.EqualFold(string(r), string(fold(r))) {
			t.Fatalf("%q folds to %q", r, fold(r))
		}
	}
	if got := string(AppendFolded(AppendUpper(AppendLower(nil, []byte("ÉA")), []byte("éa")), []byte("k\u212aß"))); got != "éaÉAKKß" {
		t.Errorf("got %q", got)
	}
}

func TestParseAddress(t *testing.T) {
	for text, want := range map[string]bool{"10.0.0.255": true, "2001:DB8::1": true, "10.0.0.256": false, "fe80::1%eth0": false, "10.0.0.0/8": false, "": false, "face": false} {
		if _, ok := ParseAddress([]byte(text)); ok != want {
			t.Errorf("%q: ok is %t", text, ok)
		}
	}
}

func FuzzNormalize(f *testing.F) {
	for _, seed := range []string{"e\u0301\xe6\x9d", "\xf3\xcc\x80", "\u0344\xcc", "\xff\u0958\u0301"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if normal, _ := Normalize(nil, []byte(text)); utf8.ValidString(text) && string(normal) != norm.NFC.String(text) {
			t.Fatalf("%+q gives %+q", text, normal)
		}
	})
}
