package journal

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/hark/hark/internal/broker/refusal"
)

// These bound one exchange with JetStream. A cluster does not answer what was sent to a leader that has died.
const (
	embeddedTimeout = 20 * time.Second
	sharedTimeout   = 3 * time.Second
)

// A cluster may confirm a new stream before all its servers know the way there. A restore has no other
// retries, so it sends a message that nobody heard this many times more, a quarter of a second apart.
const newStreamRetries = 40

func (j *Journal) request(ctx context.Context) (context.Context, func()) {
	if j.Shared() && !j.restoring {
		return j.exchange(ctx, sharedTimeout)
	}
	return j.exchange(ctx, embeddedTimeout)
}

// codeWrongLastSequenceInFlight is what a cluster says while the write that came first is being replicated.
const codeWrongLastSequenceInFlight = 10164

func isFenced(err error) bool {
	api, ok := errors.AsType[*jetstream.APIError](err)
	return ok && (api.ErrorCode == jetstream.JSErrCodeStreamWrongLastSequence || api.ErrorCode == codeWrongLastSequenceInFlight)
}

func (j *Journal) publish(ctx context.Context, subject string, message []byte, options ...jetstream.PublishOpt) (uint64, error) {
	if !j.Shared() {
		if err := j.RoomForUpkeep(len(message)); err != nil {
			return 0, err
		}
	}
	if j.restoring {
		options = append(options, jetstream.WithRetryAttempts(newStreamRetries))
	}
	ctx, cancel := j.request(ctx)
	defer cancel()
	ack, err := j.jetStream.Publish(ctx, subject, message, options...)
	switch {
	case isFenced(err):
		return 0, ErrFenced
	case err != nil:
		return 0, unavailable(cmp.Or(context.Cause(ctx), err))
	}
	return ack.Sequence, nil
}

func (s *Stream) name() string { return s.stream.CachedInfo().Config.Name }

// callAPI makes a request that only the stream's leader answers. The client library would
// change the handle that other goroutines are reading with, or ask any replica.
func (s *Stream) callAPI(ctx context.Context, operation string, request, reply any) error {
	ctx, cancel := s.journal.request(ctx)
	defer cancel()
	body, err := json.Marshal(request)
	if err != nil {
		return err
	}
	answer, err := s.journal.connection.RequestWithContext(ctx, jetstream.DefaultAPIPrefix+operation+"."+s.name(), body)
	if err == nil {
		err = json.Unmarshal(answer.Data, reply)
	}
	if err != nil {
		return unavailable(cmp.Or(context.Cause(ctx), err))
	}
	return nil
}

var errLeaderless = errors.New("the stream has no leader")

// info lists the subjects too that fit a filter, unless that is "".
func (s *Stream) info(ctx context.Context, filter string) (*jetstream.StreamInfo, error) {
	var reply struct {
		jetstream.StreamInfo
		Error *jetstream.APIError `json:"error"`
	}
	switch err := s.callAPI(ctx, "STREAM.INFO", map[string]string{"subjects_filter": filter}, &reply); {
	case err != nil:
		return nil, err
	case reply.Error != nil:
		return nil, unavailable(reply.Error)
	case reply.Config.Replicas > 1 && (reply.Cluster == nil || reply.Cluster.Leader == ""):
		// A replica has answered with what it knows.
		return nil, unavailable(errLeaderless)
	}
	return &reply.StreamInfo, nil
}

type messageRequest struct {
	Position      uint64 `json:"seq,omitempty"`
	LastBySubject string `json:"last_by_subj,omitempty"`
}

// askLeader returns a message, or refusal.ErrGone.
func (s *Stream) askLeader(ctx context.Context, request messageRequest) (*jetstream.RawStreamMsg, error) {
	var reply struct {
		Message struct {
			Position uint64    `json:"seq"`
			Header   []byte    `json:"hdrs"`
			Data     []byte    `json:"data"`
			Time     time.Time `json:"time"`
		} `json:"message"`
		Error *jetstream.APIError `json:"error"`
	}
	switch err := s.callAPI(ctx, "STREAM.MSG.GET", request, &reply); {
	case err != nil:
		return nil, err
	case reply.Error != nil && reply.Error.ErrorCode == jetstream.JSErrCodeMessageNotFound:
		return nil, refusal.New(refusal.ErrGone, "%s no longer has %s", s.name(), cmp.Or(request.LastBySubject, fmt.Sprint("position ", request.Position)))
	case reply.Error != nil:
		return nil, unavailable(reply.Error)
	}
	m := &reply.Message
	stored := &jetstream.RawStreamMsg{Sequence: m.Position, Data: m.Data, Time: m.Time}
	var err error
	if len(m.Header) > 0 {
		stored.Header, err = nats.DecodeHeadersMsg(m.Header)
	}
	return stored, err
}

func (s *Stream) get(ctx context.Context, position uint64) (*jetstream.RawStreamMsg, error) {
	stored, err := s.askAnyReplica(ctx, position)
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		// The replica may be behind.
		if stored, err = s.askLeader(ctx, messageRequest{Position: position}); errors.Is(err, refusal.ErrGone) {
			err = s.explainAbsence(ctx, position)
		}
	} else if err != nil {
		err = unavailable(err)
	}
	if err != nil {
		return nil, err
	}
	if nanoseconds, err := strconv.ParseInt(stored.Header.Get(timeHeader), 10, 64); err == nil {
		stored.Time = time.Unix(0, nanoseconds)
	}
	return stored, nil
}

func (s *Stream) askAnyReplica(ctx context.Context, position uint64) (*jetstream.RawStreamMsg, error) {
	ctx, cancel := s.journal.request(ctx)
	defer cancel()
	stored, err := s.stream.GetMsg(ctx, position)
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	return stored, nil
}

// explainAbsence tells a message that was removed from one that a new leader has yet to apply.
func (s *Stream) explainAbsence(ctx context.Context, position uint64) error {
	extent, err := s.Extent(ctx)
	switch {
	case err != nil:
		return err
	case position < extent.First || s == s.journal.snapshots && position <= extent.Last:
		return refusal.New(refusal.ErrGone, "retention has removed position %d of %s", position, s.name())
	}
	return unavailable(fmt.Errorf("position %d of %s cannot be read yet", position, s.name()))
}

func (s *Stream) purge(ctx context.Context, what jetstream.StreamPurgeOpt) error {
	ctx, cancel := s.journal.exchange(ctx, embeddedTimeout)
	defer cancel()
	return unavailable(s.stream.Purge(ctx, what))
}
