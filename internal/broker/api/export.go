package api

import (
	"bufio"
	"net/http"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/hark/hark/internal/broker"
)

// export writes the records that a bulk reads back. An admin's has the settings and the vocabulary, which only an admin can apply.
func export(c *call) error {
	if c.query.Has("after") || c.query.Has("limit") {
		return invalid("an export is whole, and takes no after or limit")
	}
	if _, err := c.subscriptions(broker.Paging{Limit: 1}); err != nil {
		return err
	}
	c.begin(http.StatusOK, typeJSONLines)
	buffer := bufio.NewWriterSize(c, chunkBytes)
	encoder := jsontext.NewEncoder(buffer, asSpelled)
	if c.session.Grant().Role == broker.Admin {
		settings, err := c.session.Settings()
		if err != nil {
			return err
		}
		if err := json.MarshalEncode(encoder, Record{Settings: &Settings{&settings.MinDegree}}); err != nil {
			return err
		}
		if err := exportAll(encoder, c.session.Terms, termRecord); err != nil {
			return err
		}
		if err := exportAll(encoder, c.session.Functions, functionRecord); err != nil {
			return err
		}
	}
	if err := exportAll(encoder, c.session.Channels, c.channelRecord); err != nil {
		return err
	}
	if err := exportAll(encoder, c.subscriptions, subscriptionRecord); err != nil {
		return err
	}
	return buffer.Flush()
}

// exportAll leaves out the items whose record is nil.
func exportAll[T any](encoder *jsontext.Encoder, list func(broker.Paging) (broker.Page[T], error), recordOf func(T) *Record) error {
	for item, err := range everything(list) {
		if err != nil {
			return err
		}
		if record := recordOf(item); record != nil {
			if err := json.MarshalEncode(encoder, record); err != nil {
				return err
			}
		}
	}
	return nil
}

func termRecord(term broker.Term) *Record { return &Record{Term: new(Term(term))} }

// functionRecord leaves out those of the configuration, which no bulk can declare.
func functionRecord(function broker.Function) *Record {
	if function.Configured {
		return nil
	}
	return &Record{Function: function.Declaration}
}

// channelRecord leaves out those that their subscriptions will imply again.
func (c *call) channelRecord(channel broker.Channel) *Record {
	if only := c.query.Get("channel"); only != "" && only != channel.ID {
		return nil
	}
	// An implied channel gets calls from the subscription of its name, which may come too late for the others.
	if !channel.Declared && (!channel.Feed.Calls() || channel.Subscriptions == 0 || channel.Subscriptions == 1 && c.isOwnChannel(channel.ID)) {
		return nil
	}
	return &Record{Declare: &ChannelRecord{channel.ID, ChannelRequest{c.pushOf(channel.Push), channel.Paused, new(channel.Feed.Calls())}}}
}

func (c *call) isOwnChannel(id string) bool {
	sub, err := c.session.Subscription(id)
	return err == nil && sub.Channel == id
}

// subscriptionRecord has the topics that a token gave a search, so that it keeps them whoever applies it.
func subscriptionRecord(sub broker.Subscription) *Record {
	record := &Record{ID: sub.ID, SubscriptionRequest: SubscriptionRequest{Search: searchOf(sub.Query, sub.IsPattern), Paused: sub.Paused, Expires: sub.Expires.UTC(), Topics: sub.Topics}}
	if sub.Channel != sub.ID {
		record.Channel = sub.Channel
	}
	return record
}
