// Hark matches streams of events against saved searches. Run hark help for its commands.
package main

import (
	"os"

	"github.com/hark/hark/internal/cli"
)

func main() {
	os.Exit(cli.Run(os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
