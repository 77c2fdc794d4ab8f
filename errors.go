package hark

import (
	"errors"

	"github.com/hark/hark/internal/lang"
)

// A QueryError is a mistake in a query. Its text holds no control characters
// but line ends, so it is safe to print.
type QueryError struct {
	// Line and Column count from 1, and Column in characters.
	Line, Column int
	// Message says what is wrong, and what would be right.
	Message string
	// Excerpt is two lines: the query around the mistake, and a caret under it.
	Excerpt string
}

func (e *QueryError) Error() string { return (*lang.Diagnostic)(e).Error() }

func queryError(err error) error {
	if diagnostic, ok := errors.AsType[*lang.Diagnostic](err); ok {
		return (*QueryError)(diagnostic)
	}
	return err
}
