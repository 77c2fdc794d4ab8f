package spelling

import (
	"strings"
	"testing"
)

func TestNearest(t *testing.T) {
	names := []string{"price", "prize", "length", "Größe", "abs", "ln", "x", "bedrooms"}
	for misspelled, want := range map[string]string{
		"prcie": "price", "prie": "price", "prizes": "prize", "PRICE": "price", "legnth": "length", "größ": "Größe", "bdrms": "", "bedrom": "bedrooms",
		"avg": "", "min": "", "y": "", "X": "x", "": "", "colour": "", strings.Repeat("a", 1<<20): "",
	} {
		if got, found := Nearest(misspelled, names); got != want || found != (want != "") {
			t.Errorf("%.20q: got %q, %t; want %q", misspelled, got, found, want)
		}
	}
}
