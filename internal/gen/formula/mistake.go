package formula

import (
	"fmt"

	"github.com/hark/hark/internal/spelling"
)

// A Mistake is what this package panics with, at an offset of the script. The caller recovers it.
type Mistake struct {
	Offset  int
	Message string
}

// Fail panics with a Mistake.
func Fail(offset int, format string, args ...any) {
	panic(Mistake{offset, fmt.Sprintf(format, args...)})
}

// FailUnknown fails for a name that is not among the known ones.
func FailUnknown(offset int, kind, name string, known []string, advice string) {
	if nearest, found := spelling.Nearest(name, known); found {
		advice = "did you mean " + nearest + "?"
	}
	Fail(offset, "there is no %s %.60q; %s", kind, name, advice)
}

// Describe names a value in a message.
func Describe(value Value) string {
	switch value := value.(type) {
	case nil:
		return "null"
	case string:
		return fmt.Sprintf("the text %.40q", value)
	case []Value:
		return "a list"
	case Object:
		return "a table"
	}
	return fmt.Sprint(value)
}
