package topic

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
)

func TestChecksAgreeWithTheGrammar(t *testing.T) {
	const word = `[^.*>#,;\pZ\p{Cc}]+`
	topic := regexp.MustCompile(`^(` + word + `\.)*` + word + `$`)
	pattern := regexp.MustCompile(`^((` + word + `|\*)\.)*(` + word + `|[*>#])$`)
	pieces := []string{"a", "a", "b/+", "東", ".", ".", ".", "*", ">", "#", ",", ";", " ", "\u00a0", "\x7f", "\u0085", "\xff", strings.Repeat("x", 127)}
	random := rand.New(rand.NewPCG(1, 1))
	for range 50_000 {
		text := ""
		for range random.IntN(6) {
			text += pieces[random.IntN(len(pieces))]
		}
		possible := len(text) <= MaxBytes && !strings.Contains(text, "\xff")
		if err := Check(text); (err == nil) != (possible && topic.MatchString(text)) {
			t.Fatalf("Check(%q) gives %v", text, err)
		}
		if err := CheckPattern(text); (err == nil) != (possible && pattern.MatchString(text)) {
			t.Fatalf("CheckPattern(%q) gives %v", text, err)
		}
	}
}

// sequences lists every run of up to three words, each followed by a dot.
func sequences(words ...string) []string {
	all := []string{""}
	for i := 0; strings.Count(all[i], ".") < 3; i++ {
		for _, word := range words {
			all = append(all, all[i]+word+".")
		}
	}
	return all
}

func TestFitsEverySmallCase(t *testing.T) {
	asRegexp := strings.NewReplacer("*.", `\w+\.`, ">.", `(\w+\.)+`, "#.", `(\w+\.)*`, ".", `\.`)
	for _, start := range sequences("a", "ab", AnyWord) {
		for _, last := range []string{"a", AnyWord, OneOrMore, ZeroOrMore} {
			oracle := regexp.MustCompile("^" + asRegexp.Replace(start+last+".") + "$")
			for _, dotted := range sequences("a", "ab", "A") {
				if name, want := strings.TrimSuffix(dotted, "."), oracle.MatchString(dotted); Fits(start+last, name) != want {
					t.Errorf("%s on %q should be %t", start+last, name, want)
				}
			}
		}
	}
}
