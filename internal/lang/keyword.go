package lang

import (
	"strings"

	"github.com/hark/hark/internal/spelling"
)

// A keyword is a set of words with a bit for each, so that one test asks for any of several.
type keyword uint64

const (
	wordAnd keyword = 1 << iota
	wordOr
	wordNot
	wordTrue
	wordFalse
	wordNull
	wordAny
	wordBetween
	wordContains
	wordDate
	wordDegree
	wordExists
	wordFrom
	wordFunction
	wordIlike
	wordIn
	wordIs
	wordLike
	wordMatches
	wordMin
	wordOnce
	wordPer
	wordSomewhat
	wordSubscribe
	wordTerm
	wordTimestamp
	wordTop
	wordVery
	wordWhere
	wordAs
	wordAsc
	wordAt
	wordBy
	wordDesc
	wordDistinct
	wordEvents
	wordEvery
	wordFor
	wordHalf
	wordLatest
	wordLife
	wordUntil

	reservedWords  = wordAnd | wordOr | wordNot | wordTrue | wordFalse | wordNull
	testWords      = wordIn | wordIs | wordBetween | wordLike | wordIlike | wordMatches | wordContains
	statementWords = wordSubscribe | wordTerm | wordFunction
)

// keywordSpellings is in the order of the constants.
const keywordSpellings = "AND OR NOT TRUE FALSE NULL ANY BETWEEN CONTAINS DATE DEGREE EXISTS FROM FUNCTION ILIKE " +
	"IN IS LIKE MATCHES MIN ONCE PER SOMEWHAT SUBSCRIBE TERM TIMESTAMP TOP VERY WHERE " +
	"AS ASC AT BY DESC DISTINCT EVENTS EVERY FOR HALF LATEST LIFE UNTIL"

type spelledKeyword struct {
	spelling string
	keyword  keyword
}

var keywordsByLetter = func() (table [32][]spelledKeyword) {
	for i, spelling := range strings.Fields(keywordSpellings) {
		table[spelling[0]%32] = append(table[spelling[0]%32], spelledKeyword{spelling, 1 << i})
	}
	return table
}()

// keywordOf returns 0 for a word that is no keyword in any case.
func keywordOf(word string) keyword {
	for _, k := range keywordsByLetter[word[0]%32] {
		if word == k.spelling || spelling.Is(word, k.spelling) {
			return k.keyword
		}
	}
	return 0
}
