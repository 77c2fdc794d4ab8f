package deliver

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/hark/hark/internal/broker"
	"github.com/hark/hark/internal/broker/deliver/progress"
	"github.com/hark/hark/internal/testkit"
)

var (
	errDown    = errors.New("down")
	errForGood = &Failure{Err: errors.New("no such\r\n\x1b[2Jaddress"), Fate: Bury, Status: 550}
	errLeave   = &Failure{Err: errors.New("gone"), Fate: Stop}
)

func TestABatchStaysTheSameThroughRetriesAndRestarts(t *testing.T) {
	t.Parallel()
	r := newRig(t, broker.Config{}, Options{})
	r.channel("a", hook)
	r.publish("a", 1)
	id := r.answer("1", errDown)
	r.publish("a", 4)
	r.reach("a", "retrying 5 0 5 0")
	testkit.Equal(t, r.answer("1", errDown), id)
	r.next("1")
	r.restart()
	report := r.reach("a", "retrying 5 0 5 0")
	testkit.Equal(t, fmt.Sprint(report.Failures, len(report.Attempts), report.Error), "2 2down")
	testkit.Equal(t, r.answer("1", nil), id)
	if r.answer("2 3 4", nil) == id {
		t.Error("two batches have one id")
	}
	last := r.next("5")
	testkit.Equal(t, r.fates("a"), "sent sent sent sent waiting")
	last.answer <- nil
	r.reach("a", "idle 5 5 0 0")
	r.restart()
	r.publish("a", 1)
	r.answer("6", nil)
	testkit.Equal(t, len(r.reach("a", "idle 6 6 0 0").Attempts), 6)
}

func TestWhereAPushStarts(t *testing.T) {
	t.Parallel()
	r := newRig(t, broker.Config{}, Options{RetryWaits: []time.Duration{time.Hour}})
	r.channel("a", broker.Push{})
	r.publish("a", 1)
	r.reach("a", "off 0 0 0 0")
	r.put("a", hook, false)
	r.publish("a", 1)
	id := r.answer("2", errDown)
	r.publish("a", 1)
	r.reach("a", "retrying 2 0 2 0")
	testkit.Equal(t, r.fates("a"), "before_push waiting waiting")

	r.put("a", broker.Push{Kind: broker.Webhook, Settings: `{"other":1}`}, false)
	old := r.next("2")
	testkit.Equal(t, old.ID, id)
	r.put("a", broker.Push{Kind: broker.Email, Settings: "{}"}, false)
	r.reach("a", "held 2 0 2 0")
	old.answer <- errLeave // The address before has no say over the next.
	testkit.Eventually(t, "the attempt to end", func() bool { return len(r.report("a").Attempts) == 2 })
	r.reach("a", "held 2 0 2 0")
	r.put("a", broker.Push{Kind: broker.MQTT, Settings: "{}"}, false)
	r.next("2 3")

	r.put("a", broker.Push{}, false)
	r.publish("a", 1)
	r.put("a", hook, false)
	r.publish("a", 1)
	r.answer("5", nil)
	r.reach("a", "idle 1 1 0 0")
	testkit.Equal(t, testkit.Must(r.service.Totals(t.Context(), r.Session, true))(t).Counts, progress.Counts{Matched: 3, Sent: 1, Dead: 2})
	testkit.Equal(t, testkit.Must(r.service.Totals(t.Context(), r.Session, false))(t).Counts, progress.Counts{Matched: 1, Sent: 1})
}

func TestAStopAndAWaitLastThroughARestart(t *testing.T) {
	t.Parallel()
	r := newRig(t, broker.Config{}, Options{})
	r.channel("a", hook)
	r.channel("b", hook)
	r.publish("a", 1)
	r.answer("1", errLeave)
	r.queue("b", 1)
	r.answer("2", &Failure{Err: errDown, After: time.Hour})
	r.reach("a", "stopped 1 0 1 0")
	r.reach("b", "retrying 1 0 1 0")
	r.restart()
	r.publish("a", 1)
	r.reach("a", "stopped 2 0 2 0")
	if wait := time.Until(r.report("b").RetryAt); wait < 50*time.Minute || wait > time.Hour+time.Second {
		t.Errorf("the retry is in %v", wait)
	}
	totals := testkit.Must(r.service.Totals(t.Context(), r.Session, true))(t)
	testkit.Equal(t, fmt.Sprint(totals.Failing, totals.Worst[0].Channel, totals.Worst[0].Waiting, totals.Worst[1].Channel), "2a2b")
	testkit.Equal(t, testkit.Must(r.service.Totals(t.Context(), r.broker.Trusted("other"), false))(t), Totals{})

	testkit.Equal(t, r.replay("b", Replay{}), Replayed{Waiting: 1})
	r.answer("2", nil)
	r.replay("a", Replay{})
	r.answer("1", nil)
	r.answer("3", nil)
}

func TestDeadLettersAndReplays(t *testing.T) {
	t.Parallel()
	r := newRig(t, broker.Config{}, Options{})
	r.channel("a", hook)
	r.queue("a", 7)
	first := r.answer("1 2 3", errForGood)
	sent := r.answer("4 5 6", nil)
	r.answer("7", errForGood)
	r.reach("a", "idle 7 3 0 4")
	r.restart()
	feed := testkit.Must(r.Read(t.Context(), broker.ReadRequest{Channel: "a"}))(t).Notifications
	page := testkit.Must(r.service.Report(t.Context(), r.Session, "a", 0, 1))(t)
	testkit.Equal(t, page.Letters, []Letter{{1, first, page.Letters[0].Time, 550, "no such [2Jaddress", feed[:3]}})
	testkit.Equal(t, testkit.Must(r.service.Report(t.Context(), r.Session, "a", page.Next, 1))(t).Letters[0].Notifications, feed[6:])
	testkit.Equal(t, r.fates("a"), "dead dead dead sent sent sent dead")

	testkit.Equal(t, r.replay("a", Replay{Dead: true}), Replayed{Notifications: 4, Waiting: 4})
	r.publish("a", 1)
	testkit.Equal(t, len(r.reach("a", "sending 8 3 5 0").Letters), 0)
	testkit.Equal(t, r.fates("a"), "waiting waiting waiting sent sent sent waiting waiting")
	testkit.Equal(t, r.answer("1 2 3", nil), first)
	r.answer("7", errForGood)
	under := r.next("8")
	r.reach("a", "retrying 8 6 1 1")

	testkit.Equal(t, r.replay("a", Replay{After: &feed[2].ID}), Replayed{Notifications: 4, Waiting: 5})
	under.answer <- nil
	if r.answer("4 5 6", nil) == sent {
		t.Error("a receiver would take the replay for a repeat")
	}
	r.answer("7 8", nil)
	testkit.Equal(t, len(r.reach("a", "idle 11 11 0 0").Letters), 0)
	testkit.Equal(t, r.replay("a", Replay{After: new(testkit.Must(r.End("a"))(t))}), Replayed{})
	testkit.Equal(t, r.replay("a", Replay{After: new("")}), Replayed{Notifications: 8, Waiting: 8})
	r.next("1 2 3")
}

func TestALongOutageBuriesTheWholeQueue(t *testing.T) {
	t.Parallel()
	r := newRig(t, broker.Config{}, Options{RetryFor: time.Nanosecond})
	r.channel("a", hook)
	r.queue("a", 7)
	for _, batch := range []string{"1 2 3", "1 2 3", "1 2 3", "4 5 6", "7"} {
		r.answer(batch, errDown)
	}
	testkit.Equal(t, len(r.reach("a", "idle 7 0 0 7").Letters), 3)
}

func TestTheLargestLoseTheirDeadLettersFirst(t *testing.T) {
	t.Parallel()
	r := newRig(t, broker.Config{}, Options{DeadLetterBytes: 2 * 10_000})
	r.send = func(context.Context, *Batch) error { return errForGood }
	r.channel("small", hook)
	r.channel("large", hook)
	r.publish("small", 1)
	r.reach("small", "idle 1 0 0 1")
	r.publishData("large", 30, `{"x":"`+strings.Repeat("x", 900)+`"}`)
	report, kept := r.reach("large", "idle 30 0 0 30"), 0
	for _, letter := range report.Letters {
		kept += len(letter.Notifications)
	}
	if kept == 0 || kept > 10 || int(report.Dropped) != 30-kept {
		t.Errorf("%d are kept, and %d dropped", kept, report.Dropped)
	}
	testkit.Equal(t, r.fates("large"), strings.TrimSpace(strings.Repeat("unknown ", 30-kept)+strings.Repeat("dead ", kept)))
	testkit.Equal(t, len(r.report("small").Letters), 1)
}

func TestHoldsInvitationsAndSpacing(t *testing.T) {
	t.Parallel()
	r := newRig(t, broker.Config{}, Options{})
	asking, spaced := broker.Push{Kind: broker.Webhook, Settings: `{"a":1}`}, broker.Push{Kind: broker.Webhook, Settings: `{"a":2}`}
	const spacing = 200 * time.Millisecond
	r.plans.Store(asking.Settings, Plan{Hold: "not confirmed", Invitation: "please"})
	r.plans.Store(spaced.Settings, Plan{Notifications: 1, Spacing: spacing})
	r.channel("a", asking)
	id := r.answer("", errDown)
	r.next("")
	r.restart()
	testkit.Equal(t, r.answer("", nil), id)
	testkit.Eventually(t, "the invitation to be noted", func() bool { return len(r.report("a").Attempts) == 2 })
	r.queue("a", 2)
	r.restart()
	testkit.Equal(t, r.reach("a", "held 2 0 2 0").Reason, "not confirmed")

	r.put("a", spaced, false)
	o := r.next("1")
	began := time.Now()
	o.answer <- nil
	r.answer("2", &Failure{Err: errDown, Fate: Wait})
	if time.Since(began) < spacing {
		t.Error("the batches were not spaced")
	}
	r.answer("2", nil)
	testkit.Equal(t, len(r.reach("a", "idle 2 2 0 0").Attempts), 4)
}

var brief = broker.Config{RetentionBytes: 64 << 10, UpkeepInterval: 5 * time.Millisecond, Patience: patience}

// overtake publishes until retention has removed the event with a number from the log and from a feed.
func (r *rig) overtake(id string, seq uint64) (published uint64) {
	r.t.Helper()
	testkit.Eventually(r.t, "retention", func() bool {
		r.publishData(id, 3, `{"x":"`+strings.Repeat("x", 2000)+`"}`)
		published += 3
		page := testkit.Must(r.Read(r.t.Context(), broker.ReadRequest{Channel: id, Limit: 1, Settle: patience}))(r.t)
		return r.broker.Stats().TrimmedSeq > seq && (page.Notifications == nil || page.Notifications[0].Event.Seq > seq)
	})
	return published
}

func TestAGapIsCountedAndToldOf(t *testing.T) {
	t.Parallel()
	r := newRig(t, brief, Options{RetryWaits: []time.Duration{time.Hour}})
	r.channel("a", hook)
	r.publish("a", 1)
	r.answer("1", errDown)
	total := 1 + r.overtake("a", 1)
	r.config.RetentionBytes = 0
	r.restart()
	r.publish("a", 1)
	total++
	oldest := testkit.Must(r.Read(t.Context(), broker.ReadRequest{Channel: "a", Settle: patience}))(t).Notifications[0].Event.Seq
	report := r.report("a")
	testkit.Equal(t, report.Waiting(), total-oldest+1)
	if report.Lost == 0 || report.Lost != report.Dead || report.Gaps == 0 {
		t.Errorf("got %+v", report.Counts)
	}
	r.replay("a", Replay{})
	for next := oldest; next <= total; {
		o := r.next("*")
		testkit.Equal(t, fmt.Sprint(o.Gap, o.Notifications[0].Event.Seq), fmt.Sprint(next == oldest, next))
		next += uint64(len(o.Notifications))
		o.answer <- nil
	}
}

func TestPushingCatchesUpWithALogThatIsTrimmed(t *testing.T) {
	t.Parallel()
	r := newRig(t, brief, Options{})
	r.channel("old", hook)
	r.channel("quiet", hook)
	r.reach("quiet", "idle 0 0 0 0")
	r.halt()
	testkit.Check(t, r.DeleteChannel(t.Context(), "old"))
	r.channel("new", hook)
	r.overtake("new", 1)
	r.config.RetentionBytes = 0
	testkit.Check(t, r.broker.Close())
	r.openBroker()
	r.publish("new", 1)
	r.service = Start(r.broker, r.options)
	if o := r.next("*"); !o.Gap {
		t.Errorf("%v does not tell of the gap", o)
	}
	testkit.Equal(t, r.report("quiet").Gaps, 0)
	p := r.service.seats[0].running.Load()
	p.locked(func() { testkit.Equal(t, p.book.Len(), 2) })
}

func TestABackupHasTheProgress(t *testing.T) {
	t.Parallel()
	r := newRig(t, broker.Config{}, Options{})
	r.channel("a", hook)
	r.queue("a", 7)
	r.answer("1 2 3", nil)
	r.answer("4 5 6", errForGood)
	id := r.next("7").ID
	want := r.report("a")
	var running, stopped bytes.Buffer
	testkit.Check(t, r.Backup(t.Context(), &running))
	r.close()
	testkit.Check(t, broker.BackupStopped(t.Context(), r.config, &stopped))
	for _, backup := range []*bytes.Buffer{&running, &stopped} {
		r.close()
		r.config.Storage.Dir = t.TempDir()
		testkit.Check(t, broker.Restore(t.Context(), r.config, backup))
		r.open()
		testkit.Equal(t, r.next("7").ID, id)
		testkit.Equal(t, r.report("a"), want)
	}
}

func TestAHolderThatIsFencedSendsNothingOfItsOwn(t *testing.T) {
	t.Parallel()
	r := newRig(t, broker.Config{}, Options{})
	r.channel("a", hook)
	r.queue("a", 7)
	stale := r.next("1 2 3")
	// Another holder sends two batches.
	store := testkit.Must(progress.Read(t.Context(), testkit.Must(r.broker.Journal().Stream(t.Context(), progress.NameOf(0)))(t)))(t)
	channel := testkit.Must(r.Channel("a"))(t)
	state, _ := store.Book.Channel(channel.Feed)
	sixth := testkit.Must(r.Read(t.Context(), broker.ReadRequest{Channel: "a"}))(t).Notifications[5]
	abandonBatch(&state)
	state.Sent, state.Cursor = 6, testkit.Must(r.broker.Place(&channel, sixth.ID))(t)
	store.Book.SetChannel(channel.Feed, &state)
	testkit.Check(t, store.Append(t.Context(), store.Record()))

	stale.answer <- nil
	r.answer("7", nil)
	r.reach("a", "idle 7 7 0 0")
}

func TestASendersOwnQueueIsNotHeldAgainstTheReceiver(t *testing.T) {
	t.Parallel()
	r := newRig(t, broker.Config{}, Options{})
	r.channel("a", hook)
	r.publish("a", 1)
	r.answer("1", errDown)
	o, began := r.next("1"), time.Now()
	testkit.Equal(t, o.Troubled, true)
	time.Sleep(slowTime)
	o.Queued = time.Since(began)
	o.answer <- nil
	r.publish("a", 1)
	testkit.Equal(t, r.next("2").Troubled, false)
}

func TestAChannelThatComesBackToAKindIsInvitedAgain(t *testing.T) {
	t.Parallel()
	r := newRig(t, broker.Config{}, Options{})
	asking := broker.Push{Kind: broker.MQTT, Settings: `{"a":1}`}
	r.plans.Store(asking.Settings, Plan{Hold: "not confirmed", Invitation: "please"})
	r.channel("a", asking)
	r.answer("", nil)
	testkit.Eventually(t, "the invitation to be noted", func() bool { return len(r.report("a").Attempts) == 1 })
	r.put("a", hook, false)
	r.put("a", asking, false)
	r.answer("", nil)
}

func TestALossIsCountedThoughNobodyAsksAboutTheChannel(t *testing.T) {
	t.Parallel()
	r := newRig(t, brief, Options{SweepInterval: 5 * time.Millisecond})
	r.channel("a", hook)
	r.put("a", hook, true)
	totals := func() Totals { return testkit.Must(r.service.Totals(t.Context(), r.Session, true))(t) }
	r.publish("a", 1)
	testkit.Eventually(t, "the first to be counted", func() bool { return totals().Matched == 1 })
	r.overtake("a", 1)
	testkit.Eventually(t, "the loss to be counted", func() bool { return totals().Lost > 0 })
}
