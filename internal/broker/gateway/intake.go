package gateway

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/hark/hark/internal/broker"
	"github.com/hark/hark/internal/broker/api"
	"github.com/hark/hark/internal/broker/refusal"
)

// The limits of one tenant's messages.
const (
	// maxWaitingBytes counts each message as its size and messageOverhead.
	maxWaitingBytes = 64 << 20
	messageOverhead = 256
	// maxWait is how long a request may wait for its turn. By then its sender has hardly kept waiting.
	maxWait = 5 * time.Second
	// maxStoring is how many may share a sync.
	maxStoring = 2048
)

var errCrowded = refusal.New(broker.ErrBusy, "too many messages are waiting to be stored")

type arrival struct {
	*nats.Msg
	time time.Time
}

func (a arrival) size() int { return a.Size() + messageOverhead }

// An intake stores a tenant's messages in the order of their arrival. It begins on one as soon
// as the one before has its place in the log's queue, so they share syncs.
type intake struct {
	tenant       *tenant
	logger       *slog.Logger
	subscription *nats.Subscription
	outcomes     *prometheus.CounterVec
	// journalPrefix starts the subjects of the broker's own streams.
	journalPrefix string
	publishPrefix string
	life          context.Context
	abandon       context.CancelFunc
	// storing has a place for each message under way.
	storing    chan struct{}
	unanswered sync.WaitGroup

	mutex   sync.Mutex
	waiting []arrival
	// bytes counts the messages that wait or are under way.
	bytes            int
	working, stopped bool

	complaints throttle
}

func (g *Gateway) newIntake(t *tenant, logger *slog.Logger) (_ *intake, err error) {
	in := &intake{
		tenant: t, logger: logger, outcomes: g.metrics.messages, publishPrefix: g.publishPrefix,
		journalPrefix: cmp.Or(g.storage.Prefix, usualPrefix) + ".", storing: make(chan struct{}, maxStoring),
	}
	in.life, in.abandon = context.WithCancel(context.Background())
	// Of several nodes, only one must store a message.
	if in.subscription, err = t.connection.QueueSubscribe(g.publishPrefix+">", "hark", in.receive); err == nil {
		err = t.connection.FlushTimeout(exchangeTimeout)
	}
	return in, err
}

// reserved has the subjects of JetStream, and those of a broker with any prefix.
var reserved = regexp.MustCompile(`^(\$|[^._]+\.(pub|out|journal|snapshot|slot|news|ask|talk)\.)`)

func (in *intake) receive(message *nats.Msg) {
	// An answer goes out with hark's rights, so it must not be a way to its streams, another broker's, or JetStream.
	if reply := message.Reply; reserved.MatchString(reply) || strings.HasPrefix(reply, in.journalPrefix) {
		message.Reply = ""
	}
	a := arrival{message, time.Now()}
	if err := in.enqueue(a); err != nil {
		in.answer(message, api.Receipt{}, err)
	}
}

func (in *intake) enqueue(a arrival) error {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	switch {
	case in.stopped:
		return refusal.New(broker.ErrUnavailable, "the broker is stopping")
	case in.bytes+a.size() > maxWaitingBytes:
		return errCrowded
	}
	in.unanswered.Add(1)
	if in.waiting, in.bytes = append(in.waiting, a), in.bytes+a.size(); !in.working {
		in.working = true
		go in.work()
	}
	return nil
}

func (in *intake) take() (taken []arrival) {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	taken, in.waiting, in.working = in.waiting, nil, in.waiting != nil
	return taken
}

// work runs while messages wait.
func (in *intake) work() {
	placed := make(chan struct{}, 1)
	for taken := in.take(); taken != nil; taken = in.take() {
		for i, a := range taken {
			taken[i] = arrival{}
			in.storing <- struct{}{}
			go in.handle(a, placed)
			<-placed
		}
	}
}

// handle signals once, when the next message can no longer overtake this one.
func (in *intake) handle(a arrival, placed chan<- struct{}) {
	defer in.unanswered.Done()
	queued := false
	receipt, err := in.store(a, &queued, placed)
	if !queued {
		placed <- struct{}{}
	}
	in.answer(a.Msg, receipt, err)
	in.mutex.Lock()
	in.bytes -= a.size()
	in.mutex.Unlock()
	<-in.storing
}

func (in *intake) store(a arrival, queued *bool, placed chan<- struct{}) (api.Receipt, error) {
	if a.Reply != "" && time.Since(a.time) > maxWait {
		return api.Receipt{}, errCrowded
	}
	topic := a.Subject[len(in.publishPrefix):]
	if err := in.tenant.session.MayPublish(topic); err != nil {
		return api.Receipt{}, err
	}
	body, err := api.ReadMessage(topic, a.Data)
	if err != nil {
		return api.Receipt{}, err
	}
	options := broker.PublishOptions{IdempotencyKey: keyOf(a.Header), Queued: func() {
		*queued = true
		placed <- struct{}{}
	}}
	for {
		receipt, err := body.Publish(in.life, in.tenant.session, options)
		// Nobody will send a message again that asked for no answer, so it waits for room.
		if a.Reply != "" || *queued || !errors.Is(err, broker.ErrBusy) && !errors.Is(err, broker.ErrFull) {
			return receipt, err
		}
		select {
		case <-time.After(100 * time.Millisecond):
		case <-in.life.Done():
			return receipt, err
		}
	}
}

// keyOf also takes JetStream's header, which its clients have an option for.
func keyOf(header nats.Header) string {
	for name, values := range header {
		if strings.EqualFold(name, "Idempotency-Key") && len(values) > 0 {
			return values[0]
		}
	}
	return header.Get(nats.MsgIdHdr)
}

func (in *intake) answer(message *nats.Msg, receipt api.Receipt, err error) {
	answer, status := answerOf(receipt, err)
	in.outcomes.WithLabelValues(strconv.Itoa(status), strconv.FormatBool(message.Reply != "")).Inc()
	if message.Reply != "" {
		_ = message.RespondMsg(answer) // If this fails, the sender's timeout tells it.
	} else if err != nil && in.complaints.allow() {
		in.logger.Warn("a message that asked for no answer was not stored", "subject", message.Subject, "error", err)
	}
}

// drain takes no more messages, and returns once the others are answered. When ctx ends, it gives up on storing them.
func (in *intake) drain(ctx context.Context) {
	defer context.AfterFunc(ctx, in.abandon)()
	closed := in.subscription.StatusChanged(nats.SubscriptionClosed)
	if in.subscription.Drain() == nil {
		select {
		case <-closed:
		case <-ctx.Done():
		}
	}
	in.mutex.Lock()
	in.stopped = true
	in.mutex.Unlock()
	in.unanswered.Wait()
	_ = in.tenant.connection.FlushTimeout(time.Second) // As in answer.
}
