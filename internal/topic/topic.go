// Package topic defines topics, which are words joined by dots, and the
// patterns that select them.
package topic

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// MaxBytes is the greatest length of a topic or pattern.
const MaxBytes = 255

// The wildcards. Each is a whole word, and only AnyWord may stand before the end.
const (
	AnyWord    = "*"
	OneOrMore  = ">"
	ZeroOrMore = "#"
)

// InWord reports whether a word may hold r.
func InWord(r rune) bool {
	if r < utf8.RuneSelf {
		return asciiInWord[r]
	}
	return !unicode.IsSpace(r) && !unicode.IsControl(r)
}

var asciiInWord = func() (table [256]bool) {
	for c := '!'; c <= '~'; c++ {
		table[c] = !strings.ContainsRune(".*>#,;", c)
	}
	return table
}()

// Check returns why name is not a topic, or nil.
func Check(name string) error {
	if plainlyValid(name) {
		return nil
	}
	return check(name, false)
}

// plainlyValid accepts the usual ASCII topic in one cheap pass.
func plainlyValid(name string) bool {
	afterDot := true
	for i := range len(name) {
		switch {
		case asciiInWord[name[i]]:
			afterDot = false
		case name[i] == '.' && !afterDot:
			afterDot = true
		default:
			return false
		}
	}
	return !afterDot && len(name) <= MaxBytes
}

// CheckPattern returns why pattern is not a topic pattern, or nil.
func CheckPattern(pattern string) error { return check(pattern, true) }

func check(text string, wildcards bool) error {
	switch {
	case text == "":
		return errors.New("a topic cannot be empty")
	case len(text) > MaxBytes:
		return fmt.Errorf("a topic is at most %d bytes, and this has %d", MaxBytes, len(text))
	case !utf8.ValidString(text):
		return errors.New("a topic must be valid UTF-8")
	}
	for more := true; more; {
		var word string
		word, text, more = strings.Cut(text, ".")
		switch {
		case word == "":
			return errors.New("a topic cannot have an empty word: it needs one before and after each dot")
		case wildcards && (word == OneOrMore || word == ZeroOrMore):
			if more {
				return fmt.Errorf("%s must be the last word of a pattern; * stands for one word anywhere", word)
			}
		case wildcards && word == AnyWord:
		default:
			if err := checkWord(word, wildcards); err != nil {
				return err
			}
		}
	}
	return nil
}

func checkWord(word string, wildcards bool) error {
	for _, r := range word {
		if InWord(r) {
			continue
		}
		if wildcards && strings.ContainsRune("*>#", r) {
			return fmt.Errorf("the wildcard %c must be a whole word, as in a.%c", r, r)
		}
		return fmt.Errorf("a topic cannot hold %q", r)
	}
	return nil
}

// Fits reports whether a valid pattern selects a valid topic.
func Fits(pattern, name string) bool {
	for pattern != "" {
		var wanted, word string
		wanted, pattern, _ = strings.Cut(pattern, ".")
		switch {
		case wanted == ZeroOrMore:
			return true
		case name == "":
			return false
		case wanted == OneOrMore:
			return true
		}
		if word, name, _ = strings.Cut(name, "."); wanted != AnyWord && wanted != word {
			return false
		}
	}
	return name == ""
}
