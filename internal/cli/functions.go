package cli

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hark/hark/internal/cli/terminal"
	"github.com/hark/hark/internal/costly/function/transport"
	"github.com/hark/hark/internal/engine"
	"github.com/hark/hark/internal/lang"
)

// A functionSet gives an engine the functions of a run.
type functionSet struct {
	engine       *engine.Engine
	terminal     *terminal.Terminal
	defaultLimit int
	// unused holds the limits of those that no subscription calls so far, and callsAtOnce the sum of the rest.
	unused      map[string]int
	callsAtOnce int
}

func (s *functionSet) define(source string, declared *lang.Function) error {
	own := *declared
	if own.Limit = cmp.Or(own.Limit, s.defaultLimit); own.Transport == "exec" {
		own.Arguments = locate(own.Arguments, filepath.Dir(source))
	}
	name := strings.Clone(own.Name)
	definition, err := transport.Define(&own, transport.ExecOptions{
		Stderr: func(line string) { s.terminal.Say("function %s says: %s", name, line) },
	})
	if err != nil {
		return err
	}
	s.unused[name] = own.Limit
	return s.engine.SetFunction(name, definition)
}

func (s *functionSet) noteUses(query *lang.Query) {
	for _, name := range query.Functions {
		s.callsAtOnce += s.unused[name]
		delete(s.unused, name)
	}
}

// locate finds a command's program and script beside its declaration, if they are not in
// the current directory. The script is the first argument that is no option.
func locate(command []string, folder string) []string {
	command = slices.Clone(command)
	// A program's bare name is for the PATH.
	if filepath.Base(command[0]) != command[0] {
		command[0] = locateFile(command[0], folder)
	}
	if at := slices.IndexFunc(command[1:], func(word string) bool { return !strings.HasPrefix(word, "-") }); at >= 0 {
		command[1+at] = locateFile(command[1+at], folder)
	}
	return command
}

func locateFile(name, folder string) string {
	if _, err := os.Stat(name); err == nil || filepath.IsAbs(name) {
		return name
	}
	beside, err := filepath.Abs(filepath.Join(folder, name))
	if info, missing := os.Stat(beside); err != nil || missing != nil || !info.Mode().IsRegular() {
		return name
	}
	return beside
}
