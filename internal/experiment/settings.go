package experiment

import (
	"fmt"
	"slices"
	"strings"
)

// CheckRange says if a setting is out of range.
func CheckRange(name string, value, least, most int) error {
	if value < least || value > most {
		return fmt.Errorf("%s must be from %d to %d, not %d", name, least, most, value)
	}
	return nil
}

// CheckChoices says which of some names is not among the choices.
func CheckChoices(kind string, names, choices []string) error {
	for _, name := range names {
		if !slices.Contains(choices, name) {
			return fmt.Errorf("there is no %s %q; there are: %s", kind, name, strings.Join(choices, ", "))
		}
	}
	return nil
}
