package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
)

// A shape is an extreme of what an engine may be given.
type shape struct {
	name         string
	query, event drawing
}

type drawing func(s shapeSource) string

// A shapeSource draws for one size. At 100,000 subscriptions there are 10,000 fields,
// an array has 10,000 elements, and a large event has 100 KB.
type shapeSource struct {
	*rand.Rand
	subscriptions int
}

func (s shapeSource) width() int { return s.subscriptions / 10 }

// filled draws a text anew for each name in «».
func filled(template string) drawing {
	return func(s shapeSource) string {
		var out strings.Builder
		for rest := template; rest != ""; {
			var plain, name string
			plain, rest, _ = strings.Cut(rest, "«")
			name, rest, _ = strings.Cut(rest, "»")
			if out.WriteString(plain); name != "" {
				out.WriteString(s.draw(name))
			}
		}
		return out.String()
	}
}

func (s shapeSource) draw(name string) string {
	// An array of ids holds one in a hundred of them, and a range holds ten.
	ids := 10 * s.subscriptions
	switch name {
	case "id":
		return strconv.Itoa(s.IntN(ids))
	case "range":
		low := s.IntN(ids)
		return fmt.Sprintf("%d AND %d", low, low+9)
	case "top":
		return strconv.Itoa(ids - s.IntN(ids/100) + ids/100 - ids/5000)
	case "digit":
		return strconv.Itoa(s.IntN(10))
	case "field":
		return "f" + strconv.Itoa(s.IntN(s.width()))
	case "degrees":
		// The area grows with the size, so that places stay equally dense.
		return strconv.FormatFloat(s.Float64()*math.Sqrt(float64(s.subscriptions))/30, 'f', 5, 64)
	case "word":
		// As in prose, the nth commonest word has a share of about 1/n.
		return wordOf(int(math.Pow(50_000, s.Float64())))
	case "term":
		// People search for all but the commonest words.
		return wordOf(int(50 * math.Pow(1000, s.Float64())))
	}
	panic("no such part of a shape: " + name)
}

func wordOf(rank int) string {
	const consonants, vowels = "bcdfghklmnprstvz", "aeiou"
	letters := rand.New(rand.NewPCG(uint64(rank), 0))
	var word []byte
	for range 1 + len(strconv.Itoa(rank))/2 + letters.IntN(2) {
		word = append(word, consonants[letters.IntN(len(consonants))], vowels[letters.IntN(len(vowels))])
	}
	return string(word)
}

func repeated(before, item, separator, after string, count func(shapeSource) int) drawing {
	return func(s shapeSource) string {
		return before + series(count(s), separator, func(int) string { return filled(item)(s) }) + after
	}
}

func arrayOf(item string) drawing { return repeated(`{"x":[`, item, ",", "]}", shapeSource.width) }

func allFields(s shapeSource) string {
	return "{" + series(s.width(), ",", func(i int) string { return fmt.Sprintf(`"f%d":%d`, i, s.IntN(10)) }) + "}"
}

// deepEvent has a path of 200 steps in each of its branches.
func deepEvent(s shapeSource) string {
	return `{"x":[` + series(max(1, s.subscriptions/1200), ",", func(int) string {
		return strings.Repeat(`{"a":`, 200) + s.draw("id") + strings.Repeat("}", 200)
	}) + "]}"
}

var (
	smallEvent = filled(`{"kind":"sale","x":«id»,"name":"«term» «term» «term»"}`)
	fewFields  = repeated("{", `"«field»":«digit»`, ",", "}", func(shapeSource) int { return 5 })
	longText   = repeated(`{"text":"`, "«word»", " ", `"}`, func(s shapeSource) int { return s.subscriptions / 7 })
	numbers    = arrayOf("«id»")
	texts      = arrayOf(`"sku-«id»-eu"`)
	objects    = arrayOf(`{"sku":"s«id»","price":«id»,"qty":«digit»}`)
	places     = arrayOf(`{"lat":«degrees»,"lon":«degrees»}`)
)

var shapes = []shape{
	{"one key: twins", filled("kind = 'sale' AND x >= 0"), smallEvent},
	{"one key: and a range", filled("kind = 'sale' AND x BETWEEN «range»"), smallEvent},
	{"one key: and an equality", filled("kind = 'sale' AND x = «id»"), smallEvent},

	{"all match: topic", filled("FROM shapes"), smallEvent},
	{"all match: bounds", filled("x > -1«id»"), smallEvent},
	{"all match: degrees", filled("x IS rising(-1«id»0000000, 9000000)"), smallEvent},
	{"all match: TOP", filled("x > -1«id» TOP 3 BY x PER 100 EVENTS"), smallEvent},
	{"all match: ONCE PER", filled("x > -1«id» ONCE PER kind"), smallEvent},

	{"negations: !=", filled("x != «id»"), smallEvent},
	{"negations: != that all fail", filled("kind != 'sale' AND x != «id»"), smallEvent},
	{"negations: NOT IN", filled("x NOT IN («id», «id», «id»)"), smallEvent},
	{"negations: NOT BETWEEN", filled("x NOT BETWEEN «range»"), smallEvent},
	{"negations: NOT EXISTS", filled("NOT EXISTS «field»"), fewFields},
	{"negations: NOT LIKE", filled("name NOT LIKE '%«term»%«term»%'"), smallEvent},
	{"negations: NOT CONTAINS", filled("name NOT CONTAINS '«term» «term»'"), smallEvent},

	{"fields, 5 an event: =", filled("«field» = «digit»"), fewFields},
	{"fields, 5 an event: two ranges", filled("«field» > «digit» AND «field» < «digit»"), fewFields},
	{"fields, 5 an event: NOT BETWEEN", filled("«field» NOT BETWEEN 2 AND 1«digit»"), fewFields},
	{"fields, 5 an event: computed", filled("«field» * 2 > «field»"), fewFields},
	{"fields, all in 100 KB: =", filled("«field» = «digit»"), allFields},
	{"fields, all in 100 KB: two ranges", filled("«field» > «digit» AND «field» < «digit»"), allFields},

	{"deep nesting: =", filled("x" + strings.Repeat(".a", 200) + " = «id»"), deepEvent},

	{"long text: CONTAINS a word", filled("text CONTAINS '«term»'"), longText},
	{"long text: CONTAINS a phrase", filled("text CONTAINS '«term» «term»'"), longText},
	{"long text: NOT CONTAINS", filled("text NOT CONTAINS '«term» «term»'"), longText},
	{"long text: LIKE", filled("text LIKE '%«term»%«term»%'"), longText},
	{"long text: NOT ILIKE", filled("text NOT ILIKE '%«term» «term»%'"), longText},
	{"long text: MATCHES", filled(`text MATCHES '\b«term»s? +«term»\b'`), longText},

	{"array of numbers: BETWEEN", filled("x BETWEEN «range»"), numbers},
	{"array of 10 numbers: BETWEEN", filled("x BETWEEN «range»"), repeated(`{"x":[`, "«id»", ",", "]}", func(shapeSource) int { return 10 })},
	{"array of numbers: NOT BETWEEN", filled("x NOT BETWEEN «range»"), numbers},
	{"array of numbers: ~=", filled("x ~= «id» +- 10"), numbers},
	{"array of texts: =", filled("x = 'sku-«id»-eu'"), texts},
	{"array of texts: prefix", filled("x LIKE 'sku-«id»-%'"), texts},
	{"array of texts: NOT LIKE", filled("x NOT LIKE 'sku-«id»-_u'"), texts},
	{"array of objects: ANY with =", filled("ANY x (sku = 's«id»' AND qty > «digit»)"), objects},
	{"array of objects: ANY with ranges", filled("ANY x (price BETWEEN «range» AND qty > «digit»)"), objects},
	{"array of objects: ANY, computed", filled("ANY x (price + qty > «top»)"), objects},
	{"array of objects: ANY, distance", filled("ANY x (distance(point(lat, lon), point(«degrees», «degrees»)) < 1km)"), places},
}
