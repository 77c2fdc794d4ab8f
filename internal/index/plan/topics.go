package plan

import (
	"strings"

	"github.com/hark/hark/internal/intern"
	"github.com/hark/hark/internal/topic"
)

// A Structure finds the patterns that fit a topic. It takes the place of the
// keys that a pattern's words would give.
type Structure interface {
	Add(pattern string, key Key)
	Remove(pattern string, key Key)
	// Match appends the key of each pattern that fits. Calls may run concurrently with each other.
	Match(topic string, keys []Key) []Key
}

func (p *Planner) topics(patterns []string) formula {
	branches := make([]formula, 0, 4)
	for _, pattern := range patterns {
		branches = append(branches, p.topic(pattern))
	}
	return p.or(branches...)
}

func (p *Planner) topic(pattern string) formula {
	has := func(space uint32, text string) formula { return p.hasKey(p.key(space, intern.Bytes(text)), true) }
	if pattern == topic.ZeroOrMore {
		return p.always()
	}
	if p.structure != nil {
		return has(patternSpace, pattern)
	}
	if !strings.ContainsAny(pattern, topic.AnyWord+topic.OneOrMore+topic.ZeroOrMore) {
		return has(wholeTopicSpace, pattern)
	}
	length := uint32(strings.Count(pattern, ".") + 1)
	wordSpace := fixedWordSpace | length<<8
	switch pattern[len(pattern)-1:] {
	case topic.ZeroOrMore:
		wordSpace, length = openWordSpace, length-1
	case topic.OneOrMore:
		wordSpace = openWordSpace
	}
	// implied is the least length that the keys so far ensure.
	result, position, implied := p.always(), uint32(0), uint32(0)
	for word := range strings.SplitSeq(pattern, ".") {
		if word != topic.AnyWord && word != topic.OneOrMore && word != topic.ZeroOrMore {
			result, implied = p.and(result, has(wordSpace|position, word)), position+1
		}
		position++
	}
	switch {
	case wordSpace == openWordSpace && length > implied:
		return p.and(result, has(leastLengthSpace|length, ""))
	case wordSpace != openWordSpace && implied == 0:
		return has(lengthSpace|length, "")
	}
	return result
}

// AddTopic adds the keys of the event's topic, if it has one.
func (f *Facts) AddTopic(name string) {
	kinds := f.view.topicKinds
	if name == "" || kinds == 0 {
		return
	}
	defer f.settle()
	if kinds&topicKind(wholeTopicSpace) != 0 {
		f.look(wholeTopicSpace, intern.Bytes(name))
	}
	if kinds&topicKind(patternSpace) != 0 {
		f.patterns = f.view.structure.Match(name, f.patterns[:0])
		for _, key := range f.patterns {
			f.add(key)
		}
	}
	if kinds&^(topicKind(wholeTopicSpace)|topicKind(patternSpace)) == 0 {
		return
	}
	length := uint32(strings.Count(name, ".") + 1)
	if kinds&topicKind(lengthSpace) != 0 {
		f.look(lengthSpace|length, nil)
	}
	for position := range length {
		var word string
		word, name, _ = strings.Cut(name, ".")
		if kinds&topicKind(fixedWordSpace) != 0 {
			f.look(fixedWordSpace|length<<8|position, intern.Bytes(word))
		}
		if kinds&topicKind(openWordSpace) != 0 {
			f.look(openWordSpace|position, intern.Bytes(word))
		}
		if kinds&topicKind(leastLengthSpace) != 0 {
			f.look(leastLengthSpace|(position+1), nil)
		}
	}
}
