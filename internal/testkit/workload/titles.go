package workload

import (
	"strings"
	"sync"
)

// vocabulary is built on first use, as its table is too large to charge to every importer.
var vocabulary = sync.OnceValue(func() labels { return skewedLabels("w", 200_000, 2000) })

func title(s source) string {
	var words [12]string
	for i := range words {
		words[i] = vocabulary().draw(s)
	}
	return strings.Join(words[:], " ")
}

// words searches titles for whole words.
type words struct{}

func (words) event(s source) Event {
	return envelope(s, defaultTopic,
		object{}.text("title", title(s)), object{}.text("lang", "en"), object{}.flag("paid", false))
}

func (words) query(s source) Query {
	first, second := vocabulary().draw(s), vocabulary().draw(s)
	if s.Happens(1.0 / 3) {
		return Query{Where: Phrase{Field: "title", Text: first + " " + second}}
	}
	return Query{Where: And{
		Phrase{Field: "title", Text: first},
		Phrase{Field: "title", Text: second, Absent: s.Happens(0.5)},
	}}
}

// infix searches the same titles for pieces cut from other titles with no regard for words. The
// pieces share a small alphabet and many of their substrings, which is hard on a literal filter.
type infix struct {
	words
	used map[string]struct{}
}

func (x infix) query(s source) Query {
	for {
		text, length := title(s), s.Whole(7, 12)
		start := s.Whole(0, len(text)-length)
		piece := strings.Clone(text[start : start+length])
		if _, taken := x.used[piece]; !taken {
			x.used[piece] = struct{}{}
			return Query{Where: Infix{"title", piece}}
		}
	}
}
