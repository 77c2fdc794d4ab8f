package cli

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"github.com/hark/hark/internal/cli/client"
	"github.com/hark/hark/internal/cli/online"
)

// mostRetry stays well within the day for which a server knows an idempotency key.
const mostRetry = 12 * time.Hour

// serverFlags holds the flags that hark pub, sub, apply and export share.
type serverFlags struct {
	options client.Options
	owner   string
	retry   time.Duration
}

func (f *serverFlags) register(command *cobra.Command) {
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.owner, "owner", "", "as an admin, act for the owner `NAME`")
	flags.DurationVar(&f.retry, "retry", 10*time.Minute, "wait so long a `TIME` for a server that is busy or restarting")
	f.options.AddFlags(command)
}

// use does some work with the server until an interrupt, and turns its error into an exit status.
func (f *serverFlags) use(env environment, work func(context.Context, *online.Server) error) error {
	if f.retry < 0 || f.retry > mostRetry {
		return errors.New("--retry is from 0 to 12h")
	}
	connection, err := client.New(f.options)
	if err != nil {
		return err
	}
	ctx, stop := watchSignals(func() {})
	defer stop()
	err = work(ctx, &online.Server{Client: connection, Terminal: env.terminal, Owner: f.owner, Patience: f.retry})
	_, isStatus := errors.AsType[status](err)
	switch problem, refused := errors.AsType[*client.Problem](err); {
	case isStatus:
		return err
	case errors.Is(err, online.ErrMistakes):
		return status(statusWrongCall)
	case errors.Is(err, context.Canceled):
		return interruption(ctx)
	case refused && problem.Status == http.StatusBadRequest:
		return err
	}
	return env.failure(err)
}
