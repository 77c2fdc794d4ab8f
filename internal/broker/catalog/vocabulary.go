package catalog

import (
	"slices"
	"strings"

	"github.com/hark/hark/internal/broker/refusal"
	"github.com/hark/hark/internal/eval"
	"github.com/hark/hark/internal/lang"
)

// The limits of terms and functions.
const (
	MaxFunctions = 1000
	maxNameBytes = 255
)

// PutTerm defines or changes a term.
func (d *Draft) PutTerm(term Term) (Outcome, error) {
	name, _, err := lang.ParseTerm(term.Name, term.Shape)
	if err != nil {
		return 0, refusal.Invalid(err)
	}
	if len(name) > maxNameBytes || len(term.Shape) > lang.MaxQueryBytes {
		return 0, refusal.New(refusal.ErrTooLarge, "a term's name is at most %d bytes, and its shape %d MiB", maxNameBytes, lang.MaxQueryBytes>>20)
	}
	term.Name = name
	before, existed := d.Term(name)
	if !existed && d.Counts.Terms >= eval.MaxTerms {
		return 0, refusal.New(refusal.ErrConflict, "there can be at most %d terms", eval.MaxTerms)
	}
	return d.put(Change{Kind: PutTerm, Term: term}, existed, before == term), nil
}

// DeleteTerm removes a term that is not in use.
func (d *Draft) DeleteTerm(name string) error {
	term, found := d.Term(lang.Normalized(name))
	if !found {
		return Missing("term", name)
	}
	if users := d.users(termKeys + term.Name); users > 0 {
		return refusal.New(refusal.ErrConflict, "the term %s cannot be deleted while subscriptions use it (%d do)", term.Name, users)
	}
	d.add(Change{Kind: DeleteTerm, Term: term})
	return nil
}

// PutFunction declares or changes a function. Only the configuration may name a program to run.
func (d *Draft) PutFunction(declaration string, configured bool) (Outcome, error) {
	parsed, err := lang.ParseFunction(declaration)
	if err != nil {
		return 0, refusal.Invalid(err)
	}
	after := Function{parsed.Name, declaration, len(parsed.Parameters), configured}
	before, existed := d.Function(after.Name)
	switch {
	case existed && before.Declaration == declaration && !configured:
		return Unchanged, nil // So an export can be applied again.
	case len(after.Name) > maxNameBytes || len(declaration) > lang.MaxQueryBytes:
		return 0, refusal.New(refusal.ErrTooLarge, "a function's name is at most %d bytes, and its declaration %d MiB", maxNameBytes, lang.MaxQueryBytes>>20)
	case parsed.Transport == "exec" && !configured:
		return 0, refusal.New(refusal.ErrForbidden, "a function that runs a program can only be declared in the server's configuration")
	case before.Configured && !configured:
		return 0, fromConfiguration(after.Name)
	case before.Arguments != after.Arguments && d.users(functionKeys+after.Name) > 0:
		return 0, refusal.New(refusal.ErrConflict, "subscriptions call %s with %d arguments, so that number cannot change", after.Name, before.Arguments)
	case !existed && d.Counts.Functions >= MaxFunctions:
		return 0, refusal.New(refusal.ErrConflict, "there can be at most %d functions", MaxFunctions)
	}
	outcome := d.put(Change{Kind: PutFunction, Function: after}, existed, before == after)
	if !existed {
		return outcome, d.checkShadowing(after.Name)
	}
	return outcome, nil
}

// checkShadowing refuses a new function if it changes the meaning of a stored
// query that uses a built-in of that name: the query is read again whenever it is put or explained.
func (d *Draft) checkShadowing(name string) error {
	for key, value := range d.entries.Scan(subscriptionKeys, "") {
		if !strings.Contains(value, name) {
			continue
		}
		owner, id, _ := strings.Cut(key, "/")
		if sub := decodeSubscription(decoder(value), owner, id); sub.Feed.Calls() && !sub.IsPattern {
			if query, err := lang.ParseQuery(sub.Query, d.declared); err != nil || slices.Contains(query.Functions, name) {
				return refusal.New(refusal.ErrConflict, "the subscription %s of %s uses the built-in %s; choose another name", id, owner, name)
			}
		}
	}
	return nil
}

func fromConfiguration(name string) error {
	return refusal.New(refusal.ErrConflict, "the function %s comes from the server's configuration, and changes only there", name)
}

// DeleteFunction removes a function that is not in use.
func (d *Draft) DeleteFunction(name string, configured bool) error {
	name = lang.Normalized(name)
	function, found := d.Function(name)
	switch users := d.users(functionKeys + name); {
	case !found:
		return Missing("function", name)
	case function.Configured && !configured:
		return fromConfiguration(name)
	case users > 0:
		return refusal.New(refusal.ErrConflict, "the function %s cannot be deleted while subscriptions call it (%d do)", name, users)
	}
	d.add(Change{Kind: DeleteFunction, Function: function})
	return nil
}

// SetMinDegree changes the default cut.
func (d *Draft) SetMinDegree(cut float64) error {
	if !(cut >= 0 && cut <= 1) {
		return refusal.New(refusal.ErrInvalid, "a degree is from 0 to 1, not %v", cut)
	}
	d.put(Change{Kind: SetMinDegree, MinDegree: cut}, true, cut == d.MinDegree)
	return nil
}
