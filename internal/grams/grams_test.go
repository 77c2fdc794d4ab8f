package grams

import (
	"bytes"
	"math/rand/v2"
	"testing"
)

func TestFindAgreesWithBytesIndex(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	draw := func(length, letters int) []byte {
		text := make([]byte, length, length+random.IntN(9))
		for i := range text {
			text[i] = 'a' + byte(random.IntN(letters))
		}
		return text
	}
	var index Index
	for range 300 {
		letters := 1 + random.IntN(8)
		text := draw(random.IntN(1<<random.IntN(14)), letters)
		index.Build(text)
		for range 100 {
			part := text[random.IntN(len(text)/2+1):]
			part = part[:len(part)-random.IntN(len(part)/2+1)]
			literal := draw(random.IntN(9), letters)
			// One from the part's very end, or just past it.
			if end := cap(text) - cap(part) + len(part) + random.IntN(2); random.IntN(3) == 0 && end <= len(text) {
				literal = text[max(0, end-4-random.IntN(20)):end]
			}
			if got, want := index.Find(part, literal), bytes.Index(part, literal); got != want {
				t.Fatalf("%s in %s is at %d, not %d", literal, part, want, got)
			}
		}
	}
}
