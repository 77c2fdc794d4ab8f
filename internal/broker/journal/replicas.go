package journal

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const (
	usualReplicas = 3
	// gatheringTime is how long a cluster that seems too small is given for its last servers to start.
	gatheringTime = 10 * time.Second
	codeNoPeers   = 10005
)

// ensure opens a stream, or makes it. All streams get as many replicas as the first has, unless the options name a number.
func (j *Journal) ensure(ctx context.Context, config jetstream.StreamConfig) (stream jetstream.Stream, err error) {
	config.Storage, config.Replicas = jetstream.FileStorage, j.replicas
	// Making a replicated stream takes an election.
	ctx, cancel := j.exchange(ctx, embeddedTimeout+gatheringTime)
	defer cancel()
	if stream, err = j.lookUp(ctx, config.Name); errors.Is(err, jetstream.ErrStreamNotFound) {
		stream, err = j.create(ctx, config)
	} else if err == nil && j.options.Replicas > 0 && stream.CachedInfo().Config.Replicas != j.options.Replicas {
		config = stream.CachedInfo().Config
		config.Replicas = j.options.Replicas
		stream, err = j.jetStream.UpdateStream(ctx, config)
	}
	if err == nil && !j.Shared() {
		err = j.roll.add(config.Name)
	}
	if api, ok := errors.AsType[*jetstream.APIError](err); ok && isLasting(api) {
		return nil, fmt.Errorf("NATS refuses the stream %s: %w", config.Name, err)
	}
	if err != nil {
		return nil, unavailable(fmt.Errorf("opening the stream %s: %w", config.Name, err))
	}
	if j.replicas == 0 {
		j.replicas = stream.CachedInfo().Config.Replicas
	}
	return stream, nil
}

// isLasting reports whether a refusal is about settings, so that waiting will not help.
func isLasting(err *jetstream.APIError) bool {
	const codeReplicasNeedCluster, codeInvalidConfig, codeTooManyStreams, codeOverlap, codeMaxBytesRequired, codeNoLimits = 10074, 10052, 10027, 10065, 10113, 10120
	switch err.ErrorCode {
	case codeReplicasNeedCluster, codeInvalidConfig, codeTooManyStreams, codeOverlap, codeMaxBytesRequired, codeNoLimits,
		jetstream.JSErrCodeJetStreamNotEnabled, jetstream.JSErrCodeJetStreamNotEnabledForAccount:
		return true
	}
	return false
}

func (j *Journal) lookUp(ctx context.Context, name string) (jetstream.Stream, error) {
	ctx, cancel := j.request(ctx)
	defer cancel()
	return j.jetStream.Stream(ctx, name)
}

func (j *Journal) create(ctx context.Context, config jetstream.StreamConfig) (jetstream.Stream, error) {
	choosing := config.Replicas == 0 && j.connection.ConnectedClusterName() != ""
	if choosing {
		config.Replicas = usualReplicas
	}
	for deadline := time.Now().Add(gatheringTime); ; {
		stream, err := j.jetStream.CreateStream(ctx, config)
		if errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) {
			return j.lookUp(ctx, config.Name)
		}
		if api, ok := errors.AsType[*jetstream.APIError](err); !ok || api.ErrorCode != codeNoPeers || !choosing || config.Replicas == 1 {
			return stream, err
		}
		if time.Now().After(deadline) {
			config.Replicas--
			continue
		}
		select {
		case <-time.After(time.Second):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}
