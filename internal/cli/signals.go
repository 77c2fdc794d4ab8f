package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

// watchSignals returns a context that ends at the first interrupt. That is how a run on
// a live stream ends, so it still gets its digests, counts and warnings. A second
// interrupt, or an order to terminate, ends the process, after cleanUp.
func watchSignals(cleanUp func()) (_ context.Context, stop func()) {
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // As it is under nohup.
		signal.Notify(signals, syscall.SIGHUP)
	}
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		for received := range signals {
			if received == os.Interrupt && ctx.Err() == nil {
				cancel()
				continue
			}
			signal.Reset(os.Interrupt, syscall.SIGTERM)
			cleanUp()
			number, _ := received.(syscall.Signal)
			os.Exit(statusSignalled + int(number))
		}
	}()
	return ctx, func() {
		signal.Stop(signals)
		close(signals)
		cancel()
	}
}
