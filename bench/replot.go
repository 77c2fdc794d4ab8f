package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// replot prints what "hark bench NAME --format json" wrote, and writes each of its
// plots to NAME-KEY.svg. Other JSON is told apart by isGenuine.
func replot[Result interface{ WriteTable(io.Writer) error }](
	name string, arguments []string, out, usage io.Writer, isGenuine func(Result) bool, plots func(Result) map[string][]panel,
) error {
	flags := flag.NewFlagSet("bench "+name, flag.ContinueOnError)
	flags.SetOutput(usage)
	directory := flags.String("out", "out", "`directory` for the plots")
	if err := flags.Parse(arguments); errors.Is(err, flag.ErrHelp) {
		return nil
	} else if err != nil {
		return err
	}
	writer := "hark bench " + name + " --format json"
	if flags.NArg() != 1 {
		return fmt.Errorf("name one file that %q wrote", writer)
	}
	text, err := os.ReadFile(flags.Arg(0))
	if err != nil {
		return err
	}
	var result Result
	if err := json.Unmarshal(text, &result); err != nil || !isGenuine(result) {
		return errors.Join(fmt.Errorf("%s is not what %q writes", flags.Arg(0), writer), err)
	}
	if err := os.MkdirAll(*directory, 0o755); err != nil {
		return err
	}
	failures := []error{result.WriteTable(out)}
	for key, panels := range plots(result) {
		failures = append(failures, writeSVG(filepath.Join(*directory, name+"-"+key+".svg"), panels))
	}
	return errors.Join(failures...)
}
