package bridge

import (
	"bufio"
	"context"
	"io"
	"slices"
	"strings"

	"github.com/eclipse/paho.golang/packets"
	"github.com/eclipse/paho.golang/paho"

	"github.com/hark/hark/internal/broker/deliver/mqtt"
	"github.com/hark/hark/internal/broker/journal"
)

// filtersPart names the snapshot of the session's filters, one a line. MQTT has no way to
// list them, and one that has left the settings would otherwise go on bringing messages.
const filtersPart = "mqtt-filters"

// MQTT's options for the retained messages of a subscription.
const (
	retainedIfNew = 1
	retainedNever = 2
)

// subscribe brings the session's filters in line with the settings. One that is refused does not stop the others.
func (br *Bridge) subscribe(ctx context.Context, c *mqtt.Connection) error {
	if err := br.forgetOldFilters(ctx, c); err != nil {
		return err
	}
	request := new(paho.Subscribe)
	for _, filter := range br.options.Filters {
		option := paho.SubscribeOptions{Topic: filter, QoS: 1, RetainHandling: retainedNever}
		if br.options.Retained {
			option.RetainHandling = retainedIfNew
		}
		request.Subscriptions = append(request.Subscriptions, option)
	}
	answer, err := c.Subscribe(ctx, request)
	if answer == nil {
		return err
	}
	granted := 0
	for i, reason := range answer.Reasons[:min(len(answer.Reasons), len(br.options.Filters))] {
		switch filter := br.options.Filters[i]; reason {
		case packets.SubackGrantedQoS0:
			br.logger.Warn("the MQTT broker grants only QoS 0, so messages can be lost", "filter", filter)
			fallthrough
		case packets.SubackGrantedQoS1:
			granted++
		default:
			br.logger.Error("the MQTT broker refuses a filter", "filter", filter, "reason", answer.Packet().Reason(i))
		}
	}
	br.metrics.filters.Set(float64(granted))
	br.logger.Info("bridging from MQTT", "address", br.options.Server.Address, "client_id", br.options.ClientID, "filters", granted, "resumed", c.Resumed)
	return nil
}

func (br *Bridge) forgetOldFilters(ctx context.Context, c *mqtt.Connection) error {
	store := br.broker.Journal()
	snapshots, err := store.Snapshots(ctx)
	var text []byte
	last, found := snapshots[filtersPart]
	if found {
		err = store.Load(ctx, last, func(r *bufio.Reader) (err error) {
			text, err = io.ReadAll(r)
			return err
		})
	}
	if err != nil {
		return err
	}
	if found && !c.Resumed {
		br.metrics.lostSessions.Inc()
		br.logger.Warn("the MQTT broker no longer has hark's session, so what was published while hark was away is lost")
	}
	now := strings.Join(br.options.Filters, "\n")
	if string(text) == now {
		return nil
	}
	old := slices.DeleteFunc(strings.Split(string(text), "\n"), func(filter string) bool { return filter == "" || slices.Contains(br.options.Filters, filter) })
	if len(old) > 0 {
		if answer, err := c.Unsubscribe(ctx, &paho.Unsubscribe{Topics: old}); answer == nil {
			return err
		} else if err != nil {
			br.logger.Warn("the MQTT broker keeps a filter that is no longer wanted", "filters", old, "error", err)
		}
	}
	_, err = store.Save(ctx, journal.Snapshot{Part: filtersPart, Step: last.Step + 1}, func(w io.Writer) error {
		_, err := io.WriteString(w, now)
		return err
	})
	if err != nil {
		// A full disk must not keep the MQTT broker from gathering messages. The next connection tries again.
		br.logger.Warn("the MQTT bridge could not record its filters", "error", err)
	}
	return nil
}
