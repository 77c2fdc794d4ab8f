package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hark/hark/internal/broker/deliver/progress"
	"github.com/hark/hark/internal/broker/feed"
	"github.com/hark/hark/internal/broker/journal"
	"github.com/hark/hark/internal/costly"
	"github.com/hark/hark/internal/engine"
)

// The linker sets these for a release. Any other build has what Go itself records.
var releaseVersion, releaseCommit string

// A build describes this program.
type build struct {
	Version  string  `json:"version"`
	Commit   string  `json:"commit"`
	Go       string  `json:"go"`
	Platform string  `json:"platform"`
	Formats  formats `json:"formats"`
}

// formats are the versions of what hark stores.
type formats struct {
	Data       int `json:"data"`
	Engine     int `json:"engine"`
	Answers    int `json:"answers"`
	Deliveries int `json:"deliveries"`
	FeedIndex  int `json:"feed_index"`
}

func thisBuild() build {
	var version, commit string
	if info, ok := debug.ReadBuildInfo(); ok {
		version = info.Main.Version
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				commit = setting.Value
			}
		}
	}
	return build{
		Version: cmp.Or(releaseVersion, version, "(devel)"), Commit: cmp.Or(releaseCommit, commit, "unknown"),
		Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH,
		Formats: formats{journal.Format, engine.SnapshotFormat, costly.AnswersFormat, progress.Format, feed.Format},
	}
}

func version() string { return thisBuild().Version }

func (b build) String() string {
	f := b.Formats
	return strings.Join([]string{
		"hark     " + b.Version,
		"commit   " + b.Commit,
		"go       " + b.Go,
		"platform " + b.Platform,
		fmt.Sprintf("formats  data %d, engine %d, answers %d, deliveries %d, feed index %d", f.Data, f.Engine, f.Answers, f.Deliveries, f.FeedIndex),
	}, "\n")
}

func newVersionCommand(env environment) *cobra.Command {
	var format string
	command := &cobra.Command{
		Use:   "version",
		Short: "Show this program's version, and those of its stored formats",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			switch format {
			case "text":
				_, err := fmt.Fprintln(command.OutOrStdout(), thisBuild())
				return env.failure(err)
			case "json":
				return env.failure(json.NewEncoder(command.OutOrStdout()).Encode(thisBuild()))
			}
			return fmt.Errorf("--format is text or json, not %q", format)
		},
	}
	command.Flags().StringVar(&format, "format", "text", "text or json")
	choices(command, "format", "text", "json")
	return command
}
