package api

import (
	"github.com/hark/hark/internal/broker"
	"github.com/hark/hark/internal/lang"
)

// A Term names a shape.
type Term struct {
	Name  string `json:"name"`
	Shape string `json:"shape"`
}

// A TermRequest defines the term that the path names.
type TermRequest struct {
	Name  string `json:"name,omitzero" doc:"If given, the same as in the path."`
	Shape string `json:"shape" doc:"What follows the = of a TERM statement."`
}

func termOf(term broker.Term) Term { return Term(term) }

// A SavedTerm answers a PUT.
type SavedTerm struct {
	Term
	Saved
}

func putTerm(c *call) error {
	request, err := readJSON[TermRequest](c)
	if err != nil {
		return err
	}
	name := lang.Normalized(c.request.PathValue("name"))
	if err := checkSameID(lang.Normalized(request.Name), name); err != nil {
		return err
	}
	outcome, err := c.session.PutTerm(c.context(), broker.Term{Name: name, Shape: request.Shape})
	if err != nil {
		return err
	}
	return c.answer(SavedTerm{Term{name, request.Shape}, savedOf(outcome, nil)})
}

// A Function is a costly function.
type Function struct {
	Name        string `json:"name"`
	Declaration string `json:"declaration,omitzero" doc:"Only an admin sees it, as its address may hold a password."`
	Arguments   int    `json:"arguments"`
	Configured  bool   `json:"configured" doc:"It comes from the server's configuration, and changes only with that."`
}

// A FunctionRequest declares the function that the path names.
type FunctionRequest struct {
	Declaration string `json:"declaration" doc:"What follows the word FUNCTION." example:"crowd(image) = http('http://127.0.0.1:9000/crowd')"`
}

func functionOf(function broker.Function) Function { return Function(function) }

// A SavedFunction answers a PUT.
type SavedFunction struct {
	Function
	Saved
}

func putFunction(c *call) error {
	request, err := readJSON[FunctionRequest](c)
	if err != nil {
		return err
	}
	name := lang.Normalized(c.request.PathValue("name"))
	// One that cannot be parsed is left for the broker to refuse.
	if parsed, err := lang.ParseFunction(request.Declaration); err == nil {
		if err := checkSameID(parsed.Name, name); err != nil {
			return err
		}
	}
	outcome, err := c.session.PutFunction(c.context(), request.Declaration)
	if err != nil {
		return err
	}
	function, err := c.session.Function(name)
	if err != nil {
		return err
	}
	return c.answer(SavedFunction{functionOf(function), savedOf(outcome, c.broker.FunctionWarnings(name))})
}

// Settings hold for all owners.
type Settings struct {
	MinDegree *float64 `json:"min_degree" doc:"The default of MIN DEGREE."`
}

func (s Settings) stored() (broker.Settings, error) {
	if s.MinDegree == nil {
		return broker.Settings{}, invalid(`the settings need "min_degree"`)
	}
	return broker.Settings{MinDegree: *s.MinDegree}, nil
}

func getSettings(c *call) error {
	settings, err := c.session.Settings()
	if err != nil {
		return err
	}
	return c.answer(Settings{&settings.MinDegree})
}

func putSettings(c *call) error {
	settings, err := readJSON[Settings](c)
	if err != nil {
		return err
	}
	stored, err := settings.stored()
	if err != nil {
		return err
	}
	if err := c.session.PutSettings(c.context(), stored); err != nil {
		return err
	}
	return c.answer(settings)
}
