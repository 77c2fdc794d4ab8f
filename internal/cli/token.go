package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/spf13/cobra"

	"github.com/hark/hark/internal/broker/api"
	"github.com/hark/hark/internal/cli/client"
	"github.com/hark/hark/internal/cli/terminal"
)

const tokensPath = "/v1/tokens"

// tokenCommands share the flags that name the server.
type tokenCommands struct {
	environment
	remote client.Options
}

func newTokenCommand(env environment) *cobra.Command {
	command := &cobra.Command{
		Use:   "token",
		Short: "Make, list and revoke a server's tokens",
		Long: `Make, list and revoke a server's tokens. The first must be an admin's. From then on
the server asks for a token, and these commands need an admin's in HARK_TOKEN.`,
		Example: `  export HARK_TOKEN=$(hark token create --role admin)
  hark token create --role subscriber --owner alice --topic 'listings.>' --max-subscriptions 100`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	t := &tokenCommands{environment: env}
	t.remote.AddFlags(command)
	command.AddCommand(t.create(), t.list(), t.revoke())
	return command
}

func (t *tokenCommands) withClient(run func(context.Context, *client.Client, []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, arguments []string) error {
		server, err := client.New(t.remote)
		if err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(command.Context(), time.Minute)
		defer cancel()
		return t.failure(run(ctx, server, arguments))
	}
}

func (t *tokenCommands) create() *cobra.Command {
	var request api.TokenRequest
	var quota api.Quota
	command := &cobra.Command{
		Use:   "create --role ROLE",
		Short: "Make a token, and print its secret, which is shown only once",
		Args:  cobra.NoArgs,
		PreRunE: func(command *cobra.Command, _ []string) error {
			given := func(flag string, bound *uint64) *uint64 {
				if command.Flags().Changed(flag) {
					return bound
				}
				return nil
			}
			request.Quota = api.QuotaRequest{
				Subscriptions: given("max-subscriptions", &quota.Subscriptions), Cost: given("max-cost", &quota.Cost), Channels: given("max-channels", &quota.Channels),
			}
			switch {
			case request.Role == "":
				return errors.New("give --role admin, publisher or subscriber")
			case request.Role == "subscriber" && request.Owner == "":
				return errors.New("give --owner: a subscriber can read and change all that its owner has")
			}
			return nil
		},
		RunE: t.withClient(func(ctx context.Context, server *client.Client, _ []string) error {
			var token api.Token
			if err := server.JSON(ctx, client.Request{Method: http.MethodPost, Path: tokensPath}, request, &token); err != nil {
				return err
			}
			t.terminal.Say("made the token %s: %s, for the owner %s", token.ID, token.Role, token.Owner)
			_, err := t.terminal.Write(append(terminal.AppendPrintable(nil, []byte(token.Secret)), '\n'))
			return err
		}),
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringVar(&request.Role, "role", "", "the `ROLE`: admin, publisher or subscriber")
	flags.StringVar(&request.Owner, "owner", "", "the `OWNER` of what it makes; a subscriber needs one (default your own)")
	flags.StringVar(&request.Name, "name", "", "a `NOTE` on what it is for")
	flags.StringArrayVar(&request.Topics, "topic", nil, "limit it to the topics of `PATTERN`; may be repeated")
	flags.Uint64Var(&quota.Subscriptions, "max-subscriptions", 0, "let a subscriber have `N` subscriptions")
	flags.Uint64Var(&quota.Channels, "max-channels", 0, "let a subscriber have `N` channels")
	flags.Uint64Var(&quota.Cost, "max-cost", 0, "let a subscriber's subscriptions cost `N`; a plain one costs 1")
	choices(command, "role", "admin", "publisher", "subscriber")
	return command
}

func (t *tokenCommands) list() *cobra.Command {
	var format string
	command := &cobra.Command{
		Use:   "list",
		Short: "List the tokens, without their secrets",
		Args:  cobra.NoArgs,
		PreRunE: func(*cobra.Command, []string) error {
			if format != "table" && format != "json" {
				return fmt.Errorf("--format is table or json, not %q", format)
			}
			return nil
		},
		RunE: t.withClient(func(ctx context.Context, server *client.Client, _ []string) error {
			var tokens []api.Token
			for query := (url.Values{"limit": {"1000"}}); ; {
				var page api.Page[api.Token]
				if err := server.JSON(ctx, client.Request{Method: http.MethodGet, Path: tokensPath, Query: query}, nil, &page); err != nil {
					return err
				}
				if tokens = append(tokens, page.Items...); page.Next == "" {
					break
				}
				query.Set("after", page.Next)
			}
			if format == "json" {
				return t.writeLines(tokens)
			}
			return t.writeTable(tokens)
		}),
	}
	command.Flags().StringVar(&format, "format", "table", "table, or json for JSON Lines with quotas")
	choices(command, "format", "table", "json")
	return command
}

func (t *tokenCommands) writeLines(tokens []api.Token) error {
	var lines []byte
	for _, token := range tokens {
		line, err := json.Marshal(token)
		if err != nil {
			return err
		}
		lines = append(terminal.AppendPrintable(lines, line), '\n')
	}
	_, err := t.terminal.Write(lines)
	return err
}

func (t *tokenCommands) writeTable(tokens []api.Token) error {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ID\tROLE\tOWNER\tTOPICS\tCREATED\tNAME")
	for _, token := range tokens {
		var row []byte
		for _, cell := range []string{token.ID, token.Role, token.Owner, cmp.Or(strings.Join(token.Topics, ","), "all"), token.Created.Format(time.DateOnly), token.Name} {
			row = append(terminal.AppendPrintable(row, []byte(cmp.Or(cell, "-"))), '\t')
		}
		fmt.Fprintf(table, "%s\n", row[:len(row)-1])
	}
	if err := table.Flush(); err != nil {
		return err
	}
	_, err := t.terminal.Write([]byte(text.String()))
	return err
}

func (t *tokenCommands) revoke() *cobra.Command {
	return &cobra.Command{
		Use:   "revoke ID",
		Short: "Revoke a token, and end its connections",
		Args:  oneArgument("the id of a token, as hark token list shows it"),
		RunE: t.withClient(func(ctx context.Context, server *client.Client, ids []string) error {
			return server.JSON(ctx, client.Request{Method: http.MethodDelete, Path: tokensPath + "/" + url.PathEscape(ids[0])}, nil, nil)
		}),
	}
}
