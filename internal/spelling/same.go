package spelling

import "strings"

// Is reports whether a text is an ASCII name, in any case.
func Is(text, name string) bool {
	// Equal lengths keep out letters such as ſ, which Unicode folds to s.
	return len(text) == len(name) && strings.EqualFold(text, name)
}
