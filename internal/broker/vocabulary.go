package broker

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hark/hark/internal/broker/catalog"
	"github.com/hark/hark/internal/broker/refusal"
	"github.com/hark/hark/internal/costly/function"
	"github.com/hark/hark/internal/costly/function/transport"
	"github.com/hark/hark/internal/lang"
)

// PutTerm defines or changes a term, for all owners. Subscribers may read terms, functions and settings; only admins change them.
func (s *Session) PutTerm(ctx context.Context, term Term) (Outcome, error) {
	return change(ctx, s, Admin, func(d *catalog.Draft) (Outcome, error) { return d.PutTerm(term) })
}

// Term returns a term.
func (s *Session) Term(name string) (Term, error) {
	return find(s, "term", name, func(state *catalog.State) (Term, bool) { return state.Term(lang.Normalized(name)) })
}

// Terms lists the terms.
func (s *Session) Terms(paging Paging) (Page[Term], error) {
	if err := s.may(Subscriber); err != nil {
		return Page[Term]{}, err
	}
	return pageOf(s.broker.catalog().Terms(paging.After), paging.Limit, func(t Term) (string, int) { return t.Name, len(t.Shape) })
}

// DeleteTerm removes a term. One in use is ErrConflict.
func (s *Session) DeleteTerm(ctx context.Context, name string) error {
	return s.edit(ctx, Admin, func(d *catalog.Draft) error { return d.DeleteTerm(name) })
}

// PutFunction declares or changes a function, from the text after the word FUNCTION.
func (s *Session) PutFunction(ctx context.Context, declaration string) (Outcome, error) {
	return change(ctx, s, Admin, func(d *catalog.Draft) (Outcome, error) { return s.broker.draftFunction(d, declaration, false) })
}

// Function returns a function. Only an admin gets its Declaration, whose address may hold a password.
func (s *Session) Function(name string) (Function, error) {
	f, err := find(s, "function", name, func(state *catalog.State) (Function, bool) { return state.Function(lang.Normalized(name)) })
	s.hideDeclaration(&f)
	return f, err
}

// Functions lists the functions, as Function gives them.
func (s *Session) Functions(paging Paging) (Page[Function], error) {
	if err := s.may(Subscriber); err != nil {
		return Page[Function]{}, err
	}
	page, err := pageOf(s.broker.catalog().Functions(paging.After), paging.Limit, func(f Function) (string, int) { return f.Name, len(f.Declaration) })
	for i := range page.Items {
		s.hideDeclaration(&page.Items[i])
	}
	return page, err
}

func (s *Session) hideDeclaration(f *Function) {
	if s.grant.Role != Admin {
		f.Declaration = ""
	}
}

// DeleteFunction removes a function. One in use is ErrConflict.
func (s *Session) DeleteFunction(ctx context.Context, name string) error {
	return s.edit(ctx, Admin, func(d *catalog.Draft) error { return d.DeleteFunction(name, false) })
}

// Settings hold for all owners.
type Settings struct {
	// MinDegree is the default of MIN DEGREE.
	MinDegree float64
}

// Settings returns the settings.
func (s *Session) Settings() (Settings, error) {
	return Settings{s.broker.catalog().MinDegree}, s.may(Subscriber)
}

// PutSettings replaces the settings.
func (s *Session) PutSettings(ctx context.Context, settings Settings) error {
	return s.edit(ctx, Admin, func(d *catalog.Draft) error { return d.SetMinDegree(settings.MinDegree) })
}

// draftFunction also checks that the function could be called from here.
func (b *Broker) draftFunction(d *catalog.Draft, declaration string, configured bool) (Outcome, error) {
	outcome, err := d.PutFunction(declaration, configured)
	if err != nil || outcome == Unchanged {
		return outcome, err
	}
	parsed, err := lang.ParseFunction(declaration)
	if err != nil {
		return 0, err
	}
	definition, err := b.define(Function{Name: parsed.Name, Declaration: declaration}, parsed)
	if err != nil {
		return 0, refusal.Invalid(err)
	}
	return outcome, definition.Transport.Close()
}

// define is a matcher.Transports.
func (b *Broker) define(f Function, parsed *lang.Function) (function.Definition, error) {
	definition, err := transport.Define(parsed, transport.ExecOptions{
		Dir: b.config.ExecDir, Stderr: func(line string) { b.config.Logger.Info(line, "function", f.Name) },
	})
	switch {
	case parsed.Transport == "nats" && b.config.NATSFunction == nil:
		err = errors.New("this server has no NATS connection for functions")
	case parsed.Transport == "nats":
		definition.Transport, err = b.config.NATSFunction(parsed.Arguments[0])
	case parsed.Transport == "exec" && err == nil && !slices.Contains(b.config.Functions, f.Declaration):
		// Neither the log nor a backup may decide what runs on this machine.
		err = errors.Join(errors.New("its program is not in this server's configuration"), definition.Transport.Close())
	}
	return definition, err
}

// configureFunctions brings the catalog into line with the configuration.
func (b *Broker) configureFunctions(ctx context.Context) error {
	return b.ledger.Change(ctx, func(d *catalog.Draft) error {
		for _, declaration := range b.config.Functions {
			if _, err := b.draftFunction(d, declaration, true); err != nil {
				return fmt.Errorf("a function of the configuration: %w", err)
			}
		}
		for _, f := range slices.Collect(d.Functions("")) {
			if f.Configured && !slices.Contains(b.config.Functions, f.Declaration) {
				if err := d.DeleteFunction(f.Name, true); err != nil {
					b.config.Logger.Warn("a function is no longer in the configuration", "error", err)
				}
			}
		}
		return nil
	})
}
