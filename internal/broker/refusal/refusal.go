// Package refusal names the reasons for which a broker turns a request down.
package refusal

import (
	"errors"
	"fmt"
)

// The reasons. Package broker says what each means for a client.
var (
	ErrInvalid      = errors.New("the request is not valid")
	ErrTooLarge     = errors.New("the request is too large")
	ErrUnauthorized = errors.New("a valid token is needed")
	ErrForbidden    = errors.New("the token does not allow this")
	ErrQuota        = errors.New("the token's quota is used up")
	ErrNotFound     = errors.New("not found")
	ErrGone         = errors.New("no longer kept")
	ErrConflict     = errors.New("the request conflicts with what is there")
	ErrKeyReused    = errors.New("the idempotency key was used with another body")
	ErrBusy         = errors.New("the broker is busy")
	ErrFull         = errors.New("the broker's storage is full")
	ErrUnavailable  = errors.New("the broker's storage cannot be reached")
)

type refusal struct{ reason, cause error }

func (r *refusal) Error() string   { return r.cause.Error() }
func (r *refusal) Unwrap() []error { return []error{r.reason, r.cause} }

// New returns an error that is the reason to errors.Is, and has only the message as its text.
func New(reason error, format string, arguments ...any) error {
	return &refusal{reason, fmt.Errorf(format, arguments...)}
}

// Invalid marks an error, which may be nil, as the client's mistake.
func Invalid(err error) error {
	if err == nil {
		return nil
	}
	return &refusal{ErrInvalid, err}
}

// An ItemError says which item of a request was refused.
type ItemError struct {
	// Kind is "event", "subscription", "channel", "term", "function" or "settings".
	Kind string
	// Index counts the items of that kind from 0.
	Index int
	Err   error
}

func (e *ItemError) Error() string { return fmt.Sprintf("%s %d: %v", e.Kind, e.Index+1, e.Err) }
func (e *ItemError) Unwrap() error { return e.Err }
