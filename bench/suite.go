package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/hark/hark/internal/testkit/process"
)

// A suite is a subcommand that runs some cases, and then sets their figures beside the targets.
type suite struct {
	flags *flag.FlagSet
	out   *tabwriter.Writer
	// scale divides every size, for a quick run. The targets hold only at 1.
	scale, mostScale int
	verdicts         []verdict
}

type suiteCase struct {
	name string
	run  func() error
}

// setUp adds the flags that every suite has. Its own go in flags, before run.
func (s *suite) setUp(name string, mostScale int, out, usage io.Writer) {
	s.flags, s.out, s.mostScale = flag.NewFlagSet("bench "+name, flag.ContinueOnError), tabwriter.NewWriter(out, 0, 0, 2, ' ', 0), mostScale
	s.flags.SetOutput(usage)
	s.flags.IntVar(&s.scale, "divide", 1, "divide every size by `n`; the targets are for 1")
}

// run reads the arguments, and gives around the work of running the cases that they name.
func (s *suite) run(arguments []string, around func(work func() error) error, cases ...suiteCase) error {
	var names []string
	for _, c := range cases {
		names = append(names, c.name)
	}
	wanted := s.flags.String("cases", strings.Join(names, ","), "the `cases` to run")
	switch err := s.flags.Parse(arguments); {
	case errors.Is(err, flag.ErrHelp):
		return nil
	case err != nil:
		return err
	case s.scale < 1 || s.scale > s.mostScale:
		return fmt.Errorf("-divide is from 1 to %d", s.mostScale)
	}
	var chosen []suiteCase
	for name := range strings.SplitSeq(*wanted, ",") {
		at := slices.Index(names, name)
		if at < 0 {
			return fmt.Errorf("there is no case %q; choose from %s", name, strings.Join(names, ", "))
		}
		chosen = append(chosen, cases[at])
	}
	return around(func() error {
		for _, c := range chosen {
			if err := errors.Join(c.run(), s.out.Flush()); err != nil {
				return fmt.Errorf("%s: %w", c.name, err)
			}
		}
		if s.scale == 1 {
			report{Targets: s.verdicts}.writeTargets(s.out)
		}
		return s.out.Flush()
	})
}

func (s *suite) heading(format string, values ...any) {
	fmt.Fprintf(s.out, "\n"+format, values...)
	if load, err := os.ReadFile("/proc/loadavg"); err == nil {
		fmt.Fprintf(s.out, " (the machine's load is %s)", strings.Fields(string(load))[0])
	}
	fmt.Fprintln(s.out)
}

// A serverSuite measures the real binary, whose data goes in a temporary folder.
type serverSuite struct {
	suite
	binary, parent, folder string
}

func (s *serverSuite) setUp(name string, mostScale int, out, usage io.Writer) {
	s.suite.setUp(name, mostScale, out, usage)
	s.flags.StringVar(&s.binary, "binary", "", "measure the hark in `file`, and build none")
	s.flags.StringVar(&s.parent, "data", "", "keep the data under `folder`, which should be on a real disk (default the temporary one)")
}

func (s *serverSuite) withBinary(work func() error) (err error) {
	if s.folder, err = os.MkdirTemp(s.parent, "hark-bench"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(s.folder)) }()
	if s.binary == "" {
		if s.binary, err = process.Build(s.folder); err != nil {
			return err
		}
	}
	return work()
}
