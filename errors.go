package hark

import (
	"errors"

	"github.com/hark/hark/internal/engine"
	"github.com/hark/hark/internal/eval"
	"github.com/hark/hark/internal/lang"
)

// ErrClosed is the error of an Engine after Close.
var ErrClosed = errors.New("hark: the engine is closed")

// ErrInUse is the error for deleting a term or a function that a subscription uses.
var ErrInUse = errors.New("hark: a subscription uses it, so it cannot be deleted")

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

// publicError turns an error of the inner engine into one that a caller can name.
func publicError(err error) error {
	switch {
	case errors.Is(err, engine.ErrClosed):
		return ErrClosed
	case errors.Is(err, eval.ErrTermInUse), errors.Is(err, eval.ErrFunctionInUse):
		return ErrInUse
	}
	if diagnostic, ok := errors.AsType[*lang.Diagnostic](err); ok {
		return (*QueryError)(diagnostic)
	}
	return err
}
