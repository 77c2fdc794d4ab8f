package lang

import (
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/hark/hark/internal/spelling"
)

// A Function is the declaration of a costly function.
type Function struct {
	Name       string
	Parameters []string
	// Transport is "http", "exec" or "nats". Arguments holds its URL, its command or its subject.
	Transport string
	Arguments []string
	// Each of these is 0 if it is not given.
	Cost, Timeout, Cache time.Duration
	Limit                int
}

// MaxCallsAtOnce bounds a function's LIMIT.
const MaxCallsAtOnce = 1024

const functionExample = "FUNCTION crowd(image) = http('http://127.0.0.1:9000/crowd')"

// ParseFunction reads a declaration without its first word. An error is a *Diagnostic.
func ParseFunction(text string) (*Function, error) {
	p := newParser(text)
	f := new(Function)
	err := p.attempt(func() {
		p.signature(f)
		p.definition(f)
		if p.accept(";"); p.token.kind != endToken {
			panic(p.unexpected("the end of the declaration"))
		}
	})
	if err != nil {
		return nil, err
	}
	return f, nil
}

// FunctionsOf finds the declarations of a file without parsing the rest. One with a mistake after
// its parameters has no Transport, so that the queries that call it need not be mistakes too.
func FunctionsOf(source string) (functions []*Function) {
	if !mentionsFunction(source) {
		return nil
	}
	p := newParser(source)
	for p.token.kind != endToken {
		start := p.token.Start
		if p.token.isWord(wordFunction) {
			f := new(Function)
			err := p.attempt(func() {
				p.advance()
				p.signature(f)
				functions = append(functions, f)
				p.definition(f)
			})
			if err != nil {
				f.Transport = ""
			}
		}
		if p.skipStatement(start); p.token.is(";") {
			p.token = p.after(p.token)
		}
	}
	return functions
}

func mentionsFunction(source string) bool {
	const word = "function"
	for i := 0; i+len(word) <= len(source); i++ {
		if source[i]|0x20 == 'f' && source[i+1]|0x20 == 'u' && strings.EqualFold(source[i:i+len(word)], word) {
			return true
		}
	}
	return false
}

// CheckFunctionName returns a *Diagnostic unless a query could call a function of this name.
func CheckFunctionName(name string) error {
	p := newParser(name)
	return p.attempt(func() {
		if p.functionName() != Normalized(name) {
			panic(p.errorAt(0, "a function's name is one word of letters, digits and _"))
		}
	})
}

func (p *parser) functionName() string {
	if p.token.kind != wordToken || p.token.isWord(reservedWords|wordFrom|wordWhere) {
		panic(p.unexpected("a name, as in " + functionExample))
	}
	return Normalized(p.advance().text)
}

func (p *parser) signature(f *Function) {
	f.Name = p.functionName()
	p.expect("(", "the parameters in brackets, as in "+functionExample)
	for more := !p.token.is(")"); more; more = p.accept(",") {
		if p.token.kind != wordToken {
			panic(p.unexpected("the name of a parameter"))
		}
		f.Parameters = append(f.Parameters, p.advance().text)
	}
	p.expect(")", "a comma or a closing bracket")
}

func (p *parser) definition(f *Function) {
	const transports = "http('url'), exec('program', 'argument', …) or nats('subject')"
	p.expect("=", "= and "+transports)
	name := p.token
	if f.Transport = strings.ToLower(name.text); name.kind != wordToken || !slices.Contains([]string{"http", "exec", "nats"}, f.Transport) {
		panic(p.unexpected(transports))
	}
	p.advance()
	p.expect("(", "a bracket, as in "+transports)
	first := p.token.Start
	for more := true; more; more = p.accept(",") {
		if p.token.kind != textToken {
			panic(p.unexpected("text in quotes"))
		}
		f.Arguments = append(f.Arguments, unquote(p.advance().text))
	}
	p.expect(")", "a comma or a closing bracket")
	if mistake := transportMistake(f); mistake != "" {
		panic(p.errorAt(first, "%s", mistake))
	}
	for !p.atQueryEnd() {
		p.functionOption(f)
	}
}

func transportMistake(f *Function) string {
	switch target := f.Arguments[0]; {
	case f.Transport == "exec" && target == "":
		return "exec takes a program first, and then each of its arguments"
	case f.Transport == "exec":
	case len(f.Arguments) > 1:
		return f.Transport + " takes one text"
	case f.Transport == "http":
		if parsed, err := url.Parse(target); err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Hostname() == "" {
			return "expected a URL that starts with http:// or https://"
		}
	case strings.ContainsAny(target, " \t\r\n*>") || slices.Contains(strings.Split(target, "."), ""):
		return "a subject is words joined by dots, without spaces or wildcards"
	}
	return ""
}

func (p *parser) functionOption(f *Function) {
	word := p.token
	if word.isWord(statementWords) {
		panic(p.errorAt(p.end, "expected ; before the next statement"))
	}
	name := strings.ToUpper(word.text)
	duration := map[string]*time.Duration{"COST": &f.Cost, "TIMEOUT": &f.Timeout, "CACHE": &f.Cache}[name]
	if word.kind != wordToken || !spelling.Is(word.text, name) || duration == nil && name != "LIMIT" {
		panic(p.unexpected("COST, TIMEOUT, CACHE, LIMIT or the end of the declaration"))
	}
	switch p.advance(); {
	case duration == nil && f.Limit == 0:
		f.Limit = int(p.count("how many calls may run at once, as in LIMIT 8", "LIMIT", MaxCallsAtOnce))
	case duration == &f.Cost && f.Cost == 0:
		f.Cost = p.fineDuration("a duration, as in COST 40ms", time.Nanosecond)
	case duration != nil && *duration == 0:
		*duration = p.duration("a duration, as in " + name + " 2s")
	default:
		panic(p.errorAt(word.Start, "%s is given twice", name))
	}
}
