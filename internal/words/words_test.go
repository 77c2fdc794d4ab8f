package words

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

func listOf(values ...string) *List {
	list := new(List)
	for _, text := range values {
		list.Add([]byte(text))
	}
	return list
}

func wordsOf(text string) (words []string) {
	list := listOf(text)
	for i := range list.Len() {
		words = append(words, string(list.Word(i)))
	}
	return words
}

func phraseOf(t testing.TB, text string) Phrase {
	t.Helper()
	phrase, err := ParsePhrase(text)
	if err != nil {
		t.Fatal(err)
	}
	return phrase
}

func TestWords(t *testing.T) {
	for text, want := range map[string]string{
		"Great SEA-view, 2BR!":    "great sea view 2br",
		" _ ":                     "",
		"don't a_b 75m²":          "don t a b 75m",
		"Séa Straße STRAẞE ﬁn":    "sea strasse strasse fin",
		"Łódź Ørsted Đà Ħal ǿ":    "lodz orsted da hal o",
		"İstanbul ıslak ISLAK":    "istanbul islak islak",
		"ΟΔΌΣ οδός":               "οδοσ οδοσ",
		"q\u0301x \u0301y":        "qx y",
		"東京tower2階":               "東 京 tower2 階",
		"がか コーヒー2":                "が か コ ー ヒ ー 2",
		"ที่a":                    "ท ี ่ a",
		"서울 특별시":                  "서울 특별시",
		"हिन्दी किताब":            "हिन्दी किताब",
		"1\ufe0f\u20e3go❤\ufe0fa": "1 go a",
		"a\xffb":                  "a b",
	} {
		if got := strings.Join(wordsOf(text), " "); got != want {
			t.Errorf("%q: %q, want %q", text, got, want)
		}
	}
}

func TestCaseNeverMatters(t *testing.T) {
	for r := range rune(0x20000) {
		if other := unicode.SimpleFold(r); other != r {
			if a, b := wordsOf("x"+string(r)), wordsOf("x"+string(other)); !slices.Equal(a, b) {
				t.Errorf("%U gives %q, but %U gives %q", r, a, other, b)
			}
		}
	}
}

// plainWords splits first, and then folds each word as a whole.
func plainWords(text string) (words []string) {
	last := separates
	for _, r := range text {
		role := roleOf(r)
		if role == alone || role == joins && last != joins {
			words = append(words, "")
		}
		if role != attaches {
			last = role
		}
		if last != separates {
			words[len(words)-1] += string(r)
		}
	}
	for i, word := range words {
		words[i] = fold(word)
	}
	return words
}

func fits(word string, t term) bool {
	return word == t.word || t.isPrefix && strings.HasPrefix(word, t.word)
}

func plainContains(words []string, terms []term) bool {
	for ; len(words) >= len(terms); words = words[1:] {
		if slices.EqualFunc(words[:len(terms)], terms, fits) {
			return true
		}
	}
	return false
}

func plainRelevance(words []string, terms []term) float64 {
	countsAs := func(word string) term {
		best := term{word: word}
		for _, t := range terms {
			if t.isPrefix && fits(word, t) && (!best.isPrefix || len(t.word) > len(best.word)) {
				best = t
			}
		}
		return best
	}
	ofText, ofPhrase := map[term]float64{}, map[term]float64{}
	for _, word := range words {
		ofText[countsAs(word)]++
	}
	for _, t := range terms {
		ofPhrase[countsAs(t.word)]++
	}
	dot := func(a, b map[term]float64) (sum float64) {
		for t, count := range a {
			sum += count * b[t]
		}
		return sum
	}
	return dot(ofText, ofPhrase) / max(1, math.Sqrt(dot(ofText, ofText)*dot(ofPhrase, ofPhrase)))
}

func compareWithPlain(t *testing.T, list *List, query string, values ...string) (contained bool) {
	t.Helper()
	phrase, err := ParsePhrase(query)
	if err != nil {
		return false
	}
	var terms []term
	for word, isPrefix := range phrase.Words() {
		terms = append(terms, term{word, isPrefix})
	}
	if phrase.Len() != len(terms) || !slices.EqualFunc(wordsOf(query), terms, func(word string, t term) bool { return word == t.word }) {
		t.Fatalf("%q has the words %v", query, terms)
	}
	list.Reset()
	var all []string
	for _, text := range values {
		list.Add([]byte(text))
		words := wordsOf(text)
		all, contained = append(all, words...), contained || plainContains(words, terms)
		if got := list.Contains(phrase); got != contained {
			t.Fatalf("%q contains %q: %v", values, query, got)
		}
		if got, want := list.Relevance(phrase), plainRelevance(all, terms); got != want {
			t.Fatalf("relevance of %q to %q: %v, want %v", values, query, got, want)
		}
	}
	return contained
}

func TestAgreesWithPlainOnRandomText(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"a", "A", "á", "b", "a ", "b ", " ", "-", "* ", "a* ", "aaaaaaaa", "ß", "東", "\u0301", "ि", "—"}
	textOf := func(most int) (text string) {
		for range random.IntN(most) {
			text += pieces[random.IntN(len(pieces))]
		}
		return norm.NFC.String(text)
	}
	var list List
	contained := 0
	for range 30_000 {
		text := textOf(30)
		if got, want := wordsOf(text), plainWords(text); !slices.Equal(got, want) {
			t.Fatalf("%q: %q, want %q", text, got, want)
		}
		if compareWithPlain(t, &list, textOf(8), textOf(10), text) {
			contained++
		}
	}
	if contained < 1000 {
		t.Errorf("only %d phrases were found", contained)
	}
}

func FuzzPhrase(f *testing.F) {
	f.Add("syria* civil", "The Syrian Civil War", "Assyrian")
	f.Add("a* ab* abc a", "abc ab", "東a|b")
	f.Fuzz(func(t *testing.T, query, first, second string) {
		compareWithPlain(t, new(List), query, first, second)
	})
}

func TestPhrases(t *testing.T) {
	for _, c := range []struct {
		query     string
		values    []string
		contained bool
		relevance float64
	}{
		{"sea view", []string{"garden", "séa view!"}, true, 2 / math.Sqrt(6)},
		{"sea view", []string{"sea", "view"}, false, 1},
		{"sea* view", []string{"seaside", "", "view"}, false, 1},
		{"sea view", []string{"Chelsea views"}, false, 0},
		{"sea view", nil, false, 0},
		{"syria* civil", []string{"The Syrian Civil War"}, true, 2 / math.Sqrt(8)},
		{"flood*", []string{"floods, flooding"}, true, 1},
		{"flood* floodg*", []string{"floodgate"}, false, 1 / math.Sqrt(2)},
		{"東京", []string{"東京都"}, true, 2 / math.Sqrt(6)},
	} {
		list, phrase := listOf(c.values...), phraseOf(t, c.query)
		if list.Contains(phrase) != c.contained || math.Abs(list.Relevance(phrase)-c.relevance) > 1e-15 {
			t.Errorf("%+v: got %v and %v", c, list.Contains(phrase), list.Relevance(phrase))
		}
	}
}

func TestWrongPhrases(t *testing.T) {
	for query, want := range map[string]error{
		"": errNoWord, "?!": errNoWord, "\u0301": errNoWord,
		"*": errStar, "*sea": errStar, "sea *": errStar, "s*a": errStar, "sea**": errStar, "a \u0301*": errStar,
	} {
		if _, err := ParsePhrase(query); !errors.Is(err, want) {
			t.Errorf("%q: %v, want %v", query, err, want)
		}
	}
}

func TestMatchingDoesNotAllocate(t *testing.T) {
	var list List
	text, phrase := []byte("Große Wohnung in 東京, große Küche"), phraseOf(t, "gro* gross* wohnung")
	allocations := testing.AllocsPerRun(10, func() {
		list.Reset()
		list.Add(text)
		list.Contains(phrase)
		list.Relevance(phrase)
		for word := range phrase.Words() {
			_ = word
		}
	})
	if allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func BenchmarkTitle(b *testing.B) {
	title, phrase := []byte("Sunny, spacious 2BR apartment near Central Park with a view"), phraseOf(b, "central station")
	list := listOf(string(title))
	for name, step := range map[string]func(){
		"add":       func() { list.Reset(); list.Add(title) },
		"contains":  func() { list.Contains(phrase) },
		"relevance": func() { list.Relevance(phrase) },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				step()
			}
		})
	}
}
