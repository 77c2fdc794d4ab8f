package lang_test

import (
	"strings"
	"testing"
)

func TestOnlyASCIILettersSpellTheLanguage(t *testing.T) {
	// Unicode folds the long s to s.
	for _, source := range []string{
		"SUBSCRIBE a WHERE x Iſ rising(1, 2);",
		"SUBSCRIBE a WHERE x IS riſing(1, 2);",
		"SUBSCRIBE a WHERE ſqrt(x) > 2;",
		"SUBSCRIBE a WHERE chance(oddſ(x) = 'a') > 0.5;",
		"FUNCTION f(x) = http('http://localhost/f') COſT 1ms;",
	} {
		if got := describeDeclarations(t, strings.ReplaceAll(source, "ſ", "s")); !strings.HasPrefix(got, "line 1") {
			t.Errorf("%s with an s: %s", source, got)
		}
		if got := describeDeclarations(t, source); !strings.HasPrefix(got, "error") {
			t.Errorf("%s is accepted: %s", source, got)
		}
	}
}
