package cluster

import (
	"context"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/hark/hark/internal/broker/journal"
	"github.com/hark/hark/internal/testkit"
	"github.com/hark/hark/internal/testkit/natstest"
)

func TestUnansweredQuestionSaysWhatIsWrongWithTheHolder(t *testing.T) {
	url, logger := natstest.Start(t).ClientURL(), slog.New(slog.DiscardHandler)
	join := func(name string) (*journal.Journal, *Member) {
		j := testkit.Must(journal.Open(t.Context(), journal.Options{Dir: t.TempDir(), URL: url}, logger))(t)
		return j, testkit.Must(Join(t.Context(), j, Options{Node: Node{ID: name, Name: name}, Kinds: []int{1}, Lease: time.Hour, Logger: logger}))(t)
	}
	holderJournal, holder := join("first")
	askerJournal, asker := join("second")
	defer func() { testkit.Check(t, askerJournal.Close()) }()
	ask := NewQuestion(asker, "sums", func(context.Context, int, int) (int, error) { return 0, nil })
	says := func(want string) {
		t.Helper()
		testkit.Eventually(t, want, func() bool {
			_, err := ask(t.Context(), 0, 1)
			return err != nil && strings.Contains(err.Error(), "the node first, which holds partition 0, "+want)
		})
	}
	says("is still starting")
	holder.Started()
	says("runs without the settings for sums")
	testkit.Check(t, holderJournal.Close())
	says("does not answer")
}
