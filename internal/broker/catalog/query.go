package catalog

import (
	"slices"
	"strings"

	"github.com/hark/hark/internal/broker/refusal"
	"github.com/hark/hark/internal/eventbridge"
	"github.com/hark/hark/internal/lang"
	"github.com/hark/hark/internal/topic"
)

// What a subscription costs, beside 1 for itself and 1 for each place of its TOP.
const (
	bytesPerCost = 256
	// stepsPerCost is about as many tests of a text as fit in those bytes.
	stepsPerCost = 32
	repeatsCost  = 10
	functionCost = 100
)

// Covers reports whether the grant allows a topic, or every topic that fits a pattern.
func (g *Grant) Covers(pattern string) bool {
	return g.Topics == nil || slices.ContainsFunc(g.Topics, func(allowed string) bool { return covers(allowed, pattern) })
}

func covers(allowed, pattern string) bool {
	if pattern == topic.ZeroOrMore {
		pattern = topic.OneOrMore // Every topic has a word.
	}
	for allowed != "" {
		var wanted, word string
		wanted, allowed, _ = strings.Cut(allowed, ".")
		word, pattern, _ = strings.Cut(pattern, ".")
		switch {
		case wanted == topic.ZeroOrMore:
			return true
		case word == "" || word == topic.ZeroOrMore:
			return false
		case wanted == topic.OneOrMore:
			return true
		case word == topic.OneOrMore:
			return wanted == topic.AnyWord && allowed == topic.ZeroOrMore
		case wanted != topic.AnyWord && wanted != word:
			return false
		}
	}
	return pattern == ""
}

func (s *State) declared(name string) (arguments int, found bool) {
	function, found := s.Function(name)
	return function.Arguments, found
}

// Parse reads a query or pattern, whether or not its terms exist.
func (s *State) Parse(text string, isPattern bool) (*lang.Query, error) {
	if isPattern {
		return eventbridge.Parse([]byte(text))
	}
	return lang.ParseQuery(text, s.declared)
}

// Compile checks a query or pattern, and binds it to the grant's topics. It
// returns a subscription that lacks only its id and its channel.
func (s *State) Compile(grant *Grant, text string, isPattern bool) (sub Subscription, query *lang.Query, err error) {
	if query, err = s.Parse(text, isPattern); err != nil {
		return sub, nil, refusal.Invalid(err)
	}
	sub = Subscription{Owner: grant.Owner, Query: text, IsPattern: isPattern, Cost: costOf(text, query)}
	for _, use := range query.Terms {
		if _, found := s.Term(use.Name); !found {
			var known []string
			for term := range s.Terms("") {
				known = append(known, term.Name)
			}
			return sub, nil, refusal.Invalid(use.Unknown(text, known))
		}
		sub.needs = append(sub.needs, termKeys+use.Name)
	}
	for _, name := range query.Functions {
		sub.needs = append(sub.needs, functionKeys+name)
	}
	slices.Sort(sub.needs)
	sub.needs = slices.Compact(sub.needs)
	return sub, query, s.bind(&sub, query, grant)
}

func (s *State) bind(sub *Subscription, query *lang.Query, grant *Grant) error {
	for _, pattern := range query.From {
		if !grant.Covers(pattern) {
			return refusal.New(refusal.ErrForbidden, "FROM %s goes beyond the token's topics: %s", pattern, strings.Join(grant.Topics, ", "))
		}
	}
	if query.From != nil || grant.Topics == nil {
		return nil
	}
	if sub.Topics = grant.Topics; sub.IsPattern {
		return nil
	}
	// Only the parser knows whether the first word starts a clause or names a field.
	var err error
	for _, sub.bare = range []bool{false, true} {
		if _, err = lang.ParseQuery(sub.Source(), s.declared); err == nil {
			break
		}
	}
	return refusal.Invalid(err)
}

func costOf(text string, query *lang.Query) uint64 {
	cost := 1 + (len(text)+query.Growth)/bytesPerCost + query.RegexpSteps()/stepsPerCost + functionCost*len(query.Functions)
	if query.Ranking != nil {
		cost += query.Ranking.K
	}
	if query.Repeats != nil {
		cost += repeatsCost
	}
	return uint64(cost)
}

// Terms returns the names of the terms that the subscription uses.
func (s *Subscription) Terms() []string { return s.needed(termKeys) }

// Functions returns the names of the functions that the subscription calls.
func (s *Subscription) Functions() []string { return s.needed(functionKeys) }

func (s *Subscription) needed(prefix string) (names []string) {
	for _, need := range s.needs {
		if name, fits := strings.CutPrefix(need, prefix); fits {
			names = append(names, name)
		}
	}
	return names
}
