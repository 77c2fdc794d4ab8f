package audit

import (
	"fmt"
	"hash/maphash"
	"math/bits"
	"slices"
	"strings"

	"github.com/hark/hark/internal/topic"
)

const (
	// mostRemembered bounds the topics that are known to need no second look.
	mostRemembered = 4096
	mostWords      = (topic.MaxBytes + 1) / 2
	topicsShown    = 3
	separator      = ", "
)

// A topicAudit finds the FROM clauses that a topic fits. A trie of a million
// patterns would rival the engine in size, so it keeps only a bit for the hash
// of each pattern's prefixes, and checks the patterns at which a walk ends.
type topicAudit struct {
	clauses []clause
	// numbers finds a clause by its text, until build.
	numbers  map[string]int32
	unfitted int

	seed     maphash.Seed
	prefixes []uint64
	// ends leads from the hash of a whole pattern to a chain of links.
	ends  map[uint64]int32
	links []link
	// The hashes of the wildcards.
	anyWord, oneOrMore, zeroOrMore uint64
	// wildcards says which stand at each position of any pattern.
	wildcards [mostWords + 1]struct{ anyWord, oneOrMore, zeroOrMore bool }
	// reached and longer hold the prefixes that a topic fits so far.
	reached, longer []uint64

	last       string
	remembered map[string]struct{}
	// first holds the first topics: one more than are shown.
	first []string
}

type clause struct {
	text   string
	users  users
	fitted bool
}

// A link's next is one more than the index of the following one, or 0.
type link struct {
	pattern      string
	clause, next int32
}

func newTopicAudit() topicAudit {
	seed := maphash.MakeSeed()
	return topicAudit{
		numbers: make(map[string]int32), remembered: make(map[string]struct{}), seed: seed,
		anyWord:    maphash.String(seed, topic.AnyWord),
		oneOrMore:  maphash.String(seed, topic.OneOrMore),
		zeroOrMore: maphash.String(seed, topic.ZeroOrMore),
	}
}

func (a *topicAudit) expect(id string, patterns []string) {
	if len(patterns) == 0 {
		return
	}
	text := strings.Join(patterns, separator)
	number, known := a.numbers[text]
	if !known {
		text, number = strings.Clone(text), int32(len(a.clauses))
		a.numbers[text], a.clauses = number, append(a.clauses, clause{text: text})
		a.unfitted++
	}
	a.clauses[number].users.add(id)
}

func (a *topicAudit) build() {
	const bitsPerWord = 8
	words := 0
	for _, c := range a.clauses {
		words += 1 + strings.Count(c.text, ".") + strings.Count(c.text, separator)
	}
	a.numbers, a.prefixes = nil, make([]uint64, 1<<bits.Len(uint(words*bitsPerWord/64)))
	a.ends, a.links = make(map[uint64]int32, len(a.clauses)), make([]link, 0, len(a.clauses))
	for number, c := range a.clauses {
		for pattern := range strings.SplitSeq(c.text, separator) {
			hash := a.markPrefixes(pattern)
			a.links = append(a.links, link{pattern, int32(number), a.ends[hash]})
			a.ends[hash] = int32(len(a.links))
		}
	}
}

// markPrefixes returns the hash of the whole pattern.
func (a *topicAudit) markPrefixes(pattern string) (prefix uint64) {
	position := 0
	for word := range strings.SplitSeq(pattern, ".") {
		switch word {
		case topic.AnyWord:
			a.wildcards[position].anyWord = true
		case topic.OneOrMore:
			a.wildcards[position].oneOrMore = true
		case topic.ZeroOrMore:
			a.wildcards[position].zeroOrMore = true
		}
		prefix, position = extend(prefix, maphash.String(a.seed, word)), position+1
		*a.cell(prefix) |= 1 << (prefix % 64)
	}
	return prefix
}

func extend(prefix, word uint64) uint64 {
	high, low := bits.Mul64(prefix^word, 0x9e3779b97f4a7c15)
	return high ^ low
}

func (a *topicAudit) cell(prefix uint64) *uint64 {
	return &a.prefixes[prefix/64&uint64(len(a.prefixes)-1)]
}

func (a *topicAudit) observe(name string) {
	if a.unfitted == 0 || name == a.last {
		return
	}
	a.last = name
	if _, known := a.remembered[name]; known {
		return
	}
	if len(a.remembered) < mostRemembered {
		a.remembered[name] = struct{}{}
	}
	if len(a.first) <= topicsShown {
		a.first = append(a.first, name)
	}
	a.walk(name)
}

// walk goes a word at a time, so that the processor can wait for several bits at once.
func (a *topicAudit) walk(name string) {
	a.reached = append(a.reached[:0], 0)
	position := 0
	for word := range strings.SplitSeq(name, ".") {
		wildcards := a.wildcards[position]
		a.settleAll(name, a.zeroOrMore, wildcards.zeroOrMore)
		a.settleAll(name, a.oneOrMore, wildcards.oneOrMore)
		a.longer = a.appendExtended(a.longer[:0], maphash.String(a.seed, word))
		if wildcards.anyWord {
			a.longer = a.appendExtended(a.longer, a.anyWord)
		}
		a.reached, a.longer, position = a.longer, a.reached, position+1
	}
	a.settleAll(name, a.zeroOrMore, a.wildcards[position].zeroOrMore)
	for _, pattern := range a.reached {
		a.settle(name, pattern)
	}
}

// appendExtended appends each reached prefix with a word, if a pattern may start so.
func (a *topicAudit) appendExtended(dst []uint64, word uint64) []uint64 {
	kept := len(dst)
	dst = append(dst, a.reached...)
	for _, prefix := range a.reached {
		prefix = extend(prefix, word)
		dst[kept] = prefix
		kept += int(*a.cell(prefix) >> (prefix % 64) & 1)
	}
	return dst[:kept]
}

// settleAll settles the patterns that end in a wildcard after a reached prefix.
func (a *topicAudit) settleAll(name string, wildcard uint64, isUsed bool) {
	if isUsed {
		a.longer = a.appendExtended(a.longer[:0], wildcard)
		for _, pattern := range a.longer {
			a.settle(name, pattern)
		}
	}
}

// settle marks the clauses with a pattern of this hash that the topic fits.
func (a *topicAudit) settle(name string, hash uint64) {
	head := a.ends[hash]
	allFitted := head != 0
	for at := head; at != 0; at = a.links[at-1].next {
		link := a.links[at-1]
		if c := &a.clauses[link.clause]; !c.fitted && topic.Fits(link.pattern, name) {
			c.fitted = true
			a.unfitted--
		} else if !c.fitted {
			allFitted = false
		}
	}
	if allFitted {
		delete(a.ends, hash)
	}
}

func (a *topicAudit) warn(unfitted *list) {
	seen := "the only topic was " + strings.Join(a.first, "")
	if len(a.first) > topicsShown {
		seen = "the topics were " + strings.Join(slices.Concat(a.first[:topicsShown], []string{"…"}), separator)
	} else if len(a.first) > 1 {
		seen = "the topics were " + strings.Join(a.first, separator)
	}
	for _, c := range a.clauses {
		if !c.fitted {
			unfitted.add(func() string {
				return fmt.Sprintf("no topic fitted FROM %s (used by %s); %s", shortened(c.text), c.users, seen)
			})
		}
	}
}
