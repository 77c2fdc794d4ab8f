package interest

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/hark/hark/internal/broker/catalog"
	"github.com/hark/hark/internal/eventbridge"
	"github.com/hark/hark/internal/fuzzy"
	"github.com/hark/hark/internal/lang"
	"github.com/hark/hark/internal/topic"
	"github.com/hark/hark/internal/wire"
)

// An entry is a query that travels whole, with all that its meaning depends on. Its encoding is its name.
type entry struct {
	text      string
	isPattern bool
	// topics bind a pattern.
	topics []string
	// cut is the home's default, or 0 where that does not matter.
	cut   float64
	terms []catalog.Term
	// functions are named only so that the text parses. An origin calls nothing.
	functions []string
	// since is when its window began, if origins rank for it. Otherwise it is zero, and only its filter counts.
	since time.Time
}

func (n *entry) encode() string {
	e := wire.Encoder{Data: make([]byte, 0, len(n.text)+32)}
	e.Text(n.text)
	e.Bool(n.isPattern)
	catalog.EncodeTexts(&e, n.topics)
	e.Float(n.cut)
	e.Count(len(n.terms))
	for _, term := range n.terms {
		e.Text(term.Name)
		e.Text(term.Shape)
	}
	catalog.EncodeTexts(&e, n.functions)
	if n.isRanked() {
		e.Time(n.since)
	}
	return string(e.Data)
}

func decodeEntry(encoded string) (*entry, error) {
	d := &wire.Decoder{Data: []byte(encoded)}
	n := &entry{text: d.Text(), isPattern: d.Bool(), topics: catalog.DecodeTexts(d), cut: d.Float()}
	for range d.Count() {
		n.terms = append(n.terms, catalog.Term{Name: d.Text(), Shape: d.Text()})
	}
	if n.functions = catalog.DecodeTexts(d); len(d.Data) > 0 {
		n.since = d.Time()
	}
	for _, pattern := range n.topics {
		d.Check(topic.CheckPattern(pattern) == nil)
	}
	d.Check(n.cut >= 0 && n.cut <= 1 && len(n.functions) <= catalog.MaxFunctions)
	return n, d.Err
}

func (n *entry) isRanked() bool { return !n.since.IsZero() }

func (n *entry) parse() (*lang.Query, error) {
	if !n.isPattern {
		return lang.ParseQuery(n.text, func(name string) (int, bool) { return -1, slices.Contains(n.functions, name) })
	}
	query, err := eventbridge.Parse([]byte(n.text))
	if err == nil {
		query.From = n.topics
	}
	return query, err
}

// dropComments keeps what people note beside a query from leaving the site.
func (n *entry) dropComments() error {
	if n.isPattern || !strings.Contains(n.text, "--") {
		return nil
	}
	query, err := n.parse()
	if err != nil {
		return err
	}
	// A bare topic pattern may hold quotes and dashes, so those are written anew.
	rest := catalog.Subscription{Topics: query.From, Query: withoutComments(n.text[query.FromEnd:])}
	n.text = rest.Source()
	return nil
}

func withoutComments(text string) string {
	if !strings.Contains(text, "--") {
		return text
	}
	var kept strings.Builder
	var quote byte
	inComment := false
	for i := range len(text) {
		switch c := text[i]; {
		case inComment:
			inComment = c != '\n' && c != '\r'
		case quote == 0 && strings.HasPrefix(text[i:], "--"):
			inComment = true
		case quote == 0 && (c == '\'' || c == '"' || c == '`'):
			quote = c
		case c == quote:
			quote = 0
		}
		if !inComment {
			kept.WriteByte(text[i])
		}
	}
	return kept.String()
}

func usesDefaultCut(query *lang.Query) bool {
	return !query.HasMinDegree && (query.Graded || query.Repeats != nil && lang.IsGraded(query.Repeats.Until))
}

var errNoTerm = errors.New("a query of the summary uses a term that it lacks")

// resolve puts the entry's cut and shapes into its query.
func (n *entry) resolve(query *lang.Query) (err error) {
	if !query.HasMinDegree {
		query.MinDegree, query.HasMinDegree = n.cut, true
	}
	if query.Terms == nil {
		return nil
	}
	shapes := make(map[string]fuzzy.Shape, len(n.terms))
	for _, term := range n.terms {
		if _, shapes[term.Name], err = lang.ParseTerm(term.Name, term.Shape); err != nil {
			return err
		}
	}
	var visit func(lang.Node)
	visit = func(node lang.Node) {
		if graded, ok := node.(*lang.Graded); ok && graded.Term != "" {
			shape, found := shapes[graded.Term]
			if graded.Term, graded.Shape = "", shape; !found {
				err = errNoTerm
			}
		}
		lang.EachChild(node, visit)
	}
	if visit(query.Where); query.Ranking != nil {
		visit(query.Ranking.By)
	}
	if query.Terms = nil; query.Repeats != nil {
		visit(query.Repeats.Until)
	}
	return err
}

// filterOf returns a query without state or calls, which matches every event that matters to a resolved one.
func filterOf(query *lang.Query) *lang.Query {
	filter := &lang.Query{From: query.From, Where: query.Filter(), MinDegree: query.MinDegree, HasMinDegree: true}
	if r := query.Ranking; filter.Where == nil || r != nil && (r.Events != 0 || r.Latest) {
		filter.Where = nil
		return filter
	}
	if r := query.Repeats; r != nil && r.Until != nil {
		filter.Where = &lang.Or{Terms: []lang.Condition{filter.Where, r.Until}}
	}
	if query.Calls != nil {
		filter.Where = withoutCalls(filter.Where, true)
	}
	filter.Graded = lang.IsGraded(filter.Where)
	return filter
}

// withoutCalls gives each test with a call the outcome that helps the whole, which is hoped for.
func withoutCalls(condition lang.Condition, hoped bool) lang.Condition {
	if !lang.HasCalls(condition) {
		return condition
	}
	each := func(terms []lang.Condition) (freed []lang.Condition) {
		for _, term := range terms {
			freed = append(freed, withoutCalls(term, hoped))
		}
		return freed
	}
	switch n := condition.(type) {
	case *lang.And:
		return &lang.And{Terms: each(n.Terms)}
	case *lang.Or:
		return &lang.Or{Terms: each(n.Terms)}
	case *lang.Not:
		return &lang.Not{Term: withoutCalls(n.Term, !hoped)}
	case *lang.Is:
		return &lang.Is{Term: withoutCalls(n.Term, hoped)}
	case *lang.Any:
		if n.Field.Of == nil {
			return &lang.Any{Field: n.Field, Term: withoutCalls(n.Term, hoped)}
		}
	}
	return &lang.Fixed{Holds: hoped}
}
