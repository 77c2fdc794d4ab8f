package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
)

// watchSignals returns a context that ends at the first interrupt or order to terminate.
// That is how a run on a live stream ends, so it still gets its digests, counts and
// warnings. A second one, or a hang-up, ends the process, after cleanUp.
func watchSignals(cleanUp func()) (_ context.Context, stop func()) {
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // As it is under nohup.
		signal.Notify(signals, syscall.SIGHUP)
	}
	ctx, cancel := context.WithCancelCause(context.Background())
	go func() {
		for received := range signals {
			number, _ := received.(syscall.Signal)
			if received != syscall.SIGHUP && ctx.Err() == nil {
				cancel(signalled(number))
				continue
			}
			signal.Reset(os.Interrupt, syscall.SIGTERM)
			cleanUp()
			os.Exit(statusSignalled + int(number))
		}
	}()
	return ctx, func() {
		signal.Stop(signals)
		close(signals)
		cancel(nil)
	}
}

// signalled is the cause of a context's end. It passes for context.Canceled, since net/http returns causes.
type signalled syscall.Signal

func (s signalled) Error() string { return syscall.Signal(s).String() }

func (signalled) Unwrap() error { return context.Canceled }

// interruption returns the exit status for the signal that has ended a context of watchSignals.
func interruption(ctx context.Context) error {
	if number, ok := errors.AsType[signalled](context.Cause(ctx)); ok {
		return status(statusSignalled + int(number))
	}
	return status(statusInterrupted)
}
