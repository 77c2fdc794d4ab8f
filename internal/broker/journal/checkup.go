package journal

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// These are minor versions of NATS 2: the oldest that is accepted, and the one that is tested.
const leastMinor, testedMinor = 11, 15

func isBefore(version string, wantedMinor int) bool {
	var major, minor int
	_, err := fmt.Sscanf(version, "%d.%d", &major, &minor)
	return err == nil && (major < 2 || major == 2 && minor < wantedMinor)
}

// A Finding is a fact about the user's NATS servers, and what it means for the broker.
type Finding struct {
	Text string
	// Weakens says that a failure can lose what was acknowledged, or that the broker will have to refuse events.
	Weakens bool
}

// Checkup looks at the user's servers, which are to keep so many bytes. An embedded one has nothing to tell.
func (j *Journal) Checkup(ctx context.Context, bytes uint64) (findings []Finding) {
	if !j.Shared() {
		return nil
	}
	say := func(weakens bool, format string, v ...any) {
		findings = append(findings, Finding{fmt.Sprintf(format, v...), weakens})
	}
	if version := j.connection.ConnectedServerVersion(); isBefore(version, testedMinor) {
		say(true, "NATS is version %s, and hark's promise is tested with 2.%d; upgrade it", version, testedMinor)
	} else {
		say(false, "NATS is version %s", version)
	}
	if j.replicas >= usualReplicas {
		say(false, "streams have %d replicas: hark goes on, and loses nothing, while %d of their servers run", j.replicas, j.replicas/2+1)
	} else {
		say(true, "streams have %d of the usual %d replicas: hark stops while one of their servers is away; see nats-replicas", j.replicas, usualReplicas)
	}
	say(false, "max_payload is %d KiB: larger events are stored in pieces, and only NATS clients are bound by it", j.connection.MaxPayload()>>10)

	wanted := bytes * uint64(j.replicas)
	switch limit, err := j.storeLimit(ctx); {
	case err != nil:
		say(true, "the account's limits cannot be read: %v", err)
	case limit >= 0 && uint64(limit) < wanted:
		say(true, "the account may store %d MiB, and retention-size needs %d with replicas: events will be refused once it is full", limit>>20, wanted>>20)
	}

	const unsynced = "a power cut on most servers at once can lose acknowledged events; set sync_interval: always"
	if j.options.Monitors == nil {
		say(true, "NATS does not tell clients whether it syncs each write (nats-monitor lets hark look); if it does not, %s", unsynced)
	}
	for _, address := range j.options.Monitors {
		switch config, err := readMonitor(ctx, address); {
		case err != nil:
			say(true, "a server's sync setting cannot be read: %v", err)
		case !config.SyncAlways:
			say(true, "the server at %s syncs only every %s: %s", config.host, config.SyncInterval, unsynced)
		case config.MaxStorage < bytes:
			say(true, "the server at %s may store %d MiB, and retention-size needs %d: events will be refused once it is full", config.host, config.MaxStorage>>20, bytes>>20)
		default:
			say(false, "the server at %s syncs each write: an acknowledged event is on its disk", config.host)
		}
	}
	return findings
}

// storeLimit returns the account's bytes for all replicas together, or -1.
func (j *Journal) storeLimit(ctx context.Context) (int64, error) {
	ctx, cancel := j.request(ctx)
	defer cancel()
	account, err := j.jetStream.AccountInfo(ctx)
	if err != nil {
		return 0, err
	}
	// A tier's limit counts one copy.
	if tier, tiered := account.Tiers[fmt.Sprint("R", j.replicas)]; tiered {
		return max(tier.Limits.MaxStore*int64(j.replicas), -1), nil
	}
	return account.Limits.MaxStore, nil
}

type serverConfig struct {
	SyncAlways   bool          `json:"sync_always"`
	SyncInterval time.Duration `json:"sync_interval"`
	MaxStorage   uint64        `json:"max_storage"`
	host         string
}

func readMonitor(ctx context.Context, address string) (*serverConfig, error) {
	ctx, cancel := context.WithTimeout(ctx, sharedTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimSuffix(address, "/")+"/jsz", nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	var page struct{ Config *serverConfig }
	err = json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(&page)
	if err := errors.Join(err, response.Body.Close()); err != nil || page.Config == nil {
		return nil, fmt.Errorf("%s is not the monitoring port of a server with JetStream", request.URL.Host)
	}
	page.Config.host = request.URL.Host
	return page.Config, nil
}

// isSilence reports whether an error is what a cluster without a leader, or a broken connection, gives.
func isSilence(err error) bool {
	const codeClusterNotAvailable = 10008
	if api, ok := errors.AsType[*jetstream.APIError](err); ok {
		return api.ErrorCode == codeClusterNotAvailable
	}
	for _, kind := range []error{context.DeadlineExceeded, nats.ErrNoResponders, nats.ErrTimeout, nats.ErrReconnectBufExceeded, jetstream.ErrNoStreamResponse, errLeaderless} {
		if errors.Is(err, kind) {
			return true
		}
	}
	return false
}
