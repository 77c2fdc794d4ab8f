package api

import (
	"net/http"
	"slices"
	"strings"

	"github.com/hark/hark/internal/broker"
)

// A route is one operation, with all that the router and the OpenAPI document need.
type route struct {
	method, path string
	// name is the operation's id, and its label in the metrics.
	name, summary string
	access        access
	parameters    []parameter
	// headers are those of the request that it reads, beside Authorization.
	headers      []parameter
	takes, gives content
	maxBody      int
	// unrefreshed spares a node of a cluster the round trip by which it learns what others have just acknowledged.
	unrefreshed bool
	// status is that of success.
	status int
	handle func(*call) error
}

// A content has an example of a body's Go type for each media type. Text stands for itself.
type content map[string]any

func asJSON[T any]() content { return content{typeJSON: *new(T)} }

func (s *server) routes() []route {
	metricsAccess := admins
	if s.PublicMetrics {
		metricsAccess = anyone
	}
	routes := slices.Concat(eventRoutes(), subscriptionRoutes(), channelRoutes(), deliveryRoutes(), mailRoutes(), dryRunRoutes(), vocabularyRoutes(), accessRoutes(), siteRoutes(), consoleRoutes(), []route{
		{path: "GET /v1/backup", name: "backup", summary: "Download all that the broker keeps", access: admins, gives: content{typeBinary: ""}, handle: backup},
		{path: "GET /v1/status", name: "status", summary: "Show the nodes, the partitions and their lag", access: admins, unrefreshed: true, gives: asJSON[Status](), handle: getStatus},
		{path: "GET /metrics", name: "metrics", summary: "Figures for Prometheus", access: metricsAccess, unrefreshed: true, gives: content{typeText: ""}, handle: serveMetrics},
		{path: "GET /healthz", name: "health", summary: "Whether the broker runs", access: anyone, gives: content{typeText: ""}, handle: health},
		{path: "GET /readyz", name: "readiness", summary: "Whether it would take events now", access: anyone, gives: content{typeText: ""}, handle: readiness},
		{path: "GET /openapi.json", name: "openapi", summary: "This document", access: anyone, gives: asJSON[Object](), handle: serveOpenAPI},
	})
	for i := range routes {
		routes[i].complete()
	}
	return routes
}

// complete fills in what the table leaves out, and splits the method from the path.
func (r *route) complete() {
	r.method, r.path, _ = strings.Cut(r.path, " ")
	if r.access != anyone {
		r.parameters = append(slices.Clip(r.parameters), ownerParameter)
	}
	if r.takes != nil && r.maxBody == 0 {
		r.maxBody = MaxJSONBytes
	}
	switch {
	case r.status != 0:
	case r.method == http.MethodDelete:
		r.status = http.StatusNoContent
	default:
		r.status = http.StatusOK
	}
}

func eventRoutes() []route {
	return []route{
		{
			path: "POST /v1/topics/{topic}/events", name: "publish", summary: "Store one event or many, all or none", access: publishers, unrefreshed: true,
			parameters: publishParameters, headers: []parameter{
				text("Idempotency-Key", "Makes the same events count once within 24 hours. Other events with the same key get 422."),
				text("ce-specversion", "Marks a CloudEvent in binary mode, whose other attributes are headers such as ce-id, ce-source and ce-type."),
			},
			takes:   content{typeJSON: Object{}, typeJSONLines: "", "text/csv": "", typeBinary: "", typeCloudEvent: Object{}, typeCloudEventBatch: []Object{}},
			maxBody: MaxEventsBytes, gives: asJSON[Receipt](), handle: publish,
		},
		{
			path: "POST /v1/columns", name: "spellColumns", summary: "List the other spellings under which a table's columns would be stored", access: publishers,
			takes: asJSON[Header](), gives: asJSON[Header](), handle: spellColumns,
		},
		{
			path: "GET /v1/events", name: "listEvents", summary: "Read the log", access: subscribers, gives: asJSON[Events](), handle: listEvents,
			parameters: []parameter{{name: "after", kind: "integer", description: "The number of the last event that is not wanted."}, limitParameter, waitParameter},
		},
		{path: "GET /v1/events/{seq}", name: "getEvent", summary: "Show a stored event", access: subscribers, gives: asJSON[Event](), handle: getEvent},
	}
}

func subscriptionRoutes() []route {
	const one = " /v1/subscriptions/{id}"
	return forRole(subscribers, []route{
		{path: "PUT" + one, name: "putSubscription", summary: "Save a search, or replace it", takes: asJSON[SubscriptionRequest](), gives: asJSON[SavedSubscription](), handle: putSubscription},
		{path: "GET" + one, name: "getSubscription", summary: "Show a subscription", gives: asJSON[Subscription](), handle: getting("id", (*broker.Session).Subscription, subscriptionOf)},
		{path: "DELETE" + one, name: "deleteSubscription", summary: "Delete a subscription; what it delivered stays", handle: deleting("id", (*broker.Session).DeleteSubscription)},
		{path: "GET" + one + "/top", name: "top", summary: "Show the members of a ranked subscription", gives: asJSON[Top](), handle: top},
		{
			path: "GET" + one + "/why", name: "why", summary: "Say why a stored event was or was not delivered", gives: asJSON[Verdict](), handle: why,
			parameters: []parameter{{name: "seq", kind: "integer", least: 1, required: true, description: "The event's number."}},
		},
		{
			path: "GET /v1/subscriptions", name: "listSubscriptions", summary: "List the subscriptions, or export them",
			parameters: append([]parameter{text("channel", "Only those of this channel."), text("format", "jsonl exports them all, as records that a POST takes.")}, paging...),
			gives:      content{typeJSON: Page[Subscription]{}, typeJSONLines: Record{}}, handle: listSubscriptions,
		},
		{
			path: "POST /v1/subscriptions", name: "apply", summary: "Put many subscriptions, channels, terms and functions, all or none",
			parameters: []parameter{
				flag("dry_run", "Check everything, and store nothing."),
				flag("prune", "Delete the subscriptions that the body does not name."),
				text("channel", "The channel of the subscriptions that name none. Prune then keeps to it."),
			},
			takes: content{typeText: "", typeJSONLines: Record{}, typeJSON: []Record{}}, maxBody: MaxBulkBytes, gives: asJSON[Applied](), handle: apply,
		},
	})
}

func channelRoutes() []route {
	const one = " /v1/channels/{id}"
	return forRole(subscribers, []route{
		{path: "PUT" + one, name: "putChannel", summary: "Make a channel, or replace its settings", takes: asJSON[ChannelRequest](), gives: asJSON[SavedChannel](), handle: putChannel},
		{path: "GET" + one, name: "getChannel", summary: "Show a channel", gives: asJSON[Channel](), handle: getChannel},
		{path: "DELETE" + one, name: "deleteChannel", summary: "Erase a channel, its subscriptions and its feed", handle: deleting("id", (*broker.Session).DeleteChannel)},
		{path: "GET /v1/channels", name: "listChannels", summary: "List the channels", parameters: paging, gives: asJSON[Page[Channel]](), handle: listChannels},
		{
			path: "GET" + one + "/notifications", name: "readFeed", summary: "Read a feed, as a page or as a live stream",
			parameters: []parameter{text("after", "A cursor, a notification's id, or end for only what is new. The default is the oldest that is kept."), limitParameter, waitParameter, ticketParameter},
			headers:    []parameter{text("Last-Event-ID", "Where a stream resumes. It overrules after.")},
			gives:      content{typeJSON: Feed{}, typeStream: ""}, handle: readFeed,
		},
		{
			path: "GET /v1/watch", name: "watch", summary: "Stream what a search matches from now on, without saving it",
			parameters: []parameter{text("query", "The query."), text("pattern", "An Amazon EventBridge pattern, in place of query."), callsParameter, ticketParameter},
			gives:      content{typeStream: ""}, handle: watch,
		},
	})
}

func dryRunRoutes() []route {
	calls := []parameter{callsParameter}
	return forRole(subscribers, []route{
		{path: "POST /v1/match", name: "match", summary: "Say who would get an event", parameters: []parameter{callsParameter, limitParameter}, takes: asJSON[Sample](), gives: asJSON[Matches](), handle: match},
		{path: "POST /v1/explain", name: "explain", summary: "Say why an event passes a search, or does not", parameters: calls, takes: asJSON[ExplainRequest](), gives: asJSON[Explanation](), handle: explain},
		{path: "POST /v1/backtest", name: "backtest", summary: "Say what a search would have delivered", parameters: calls, takes: asJSON[BacktestRequest](), gives: asJSON[Backtest](), handle: backtest},
	})
}

func vocabularyRoutes() []route {
	const term, function = " /v1/terms/{name}", " /v1/functions/{name}"
	return append(forRole(subscribers, []route{
		{path: "GET /v1/terms", name: "listTerms", summary: "List the terms", parameters: paging, gives: asJSON[Page[Term]](), handle: listing((*broker.Session).Terms, termOf)},
		{path: "GET" + term, name: "getTerm", summary: "Show a term", gives: asJSON[Term](), handle: getting("name", (*broker.Session).Term, termOf)},
		{path: "GET /v1/functions", name: "listFunctions", summary: "List the functions", parameters: paging, gives: asJSON[Page[Function]](), handle: listing((*broker.Session).Functions, functionOf)},
		{path: "GET" + function, name: "getFunction", summary: "Show a function", gives: asJSON[Function](), handle: getting("name", (*broker.Session).Function, functionOf)},
		{path: "GET /v1/settings", name: "getSettings", summary: "Show the settings", gives: asJSON[Settings](), handle: getSettings},
	}), forRole(admins, []route{
		{path: "PUT" + term, name: "putTerm", summary: "Define a term, or change it for every subscription", takes: asJSON[TermRequest](), gives: asJSON[SavedTerm](), handle: putTerm},
		{path: "DELETE" + term, name: "deleteTerm", summary: "Delete a term that is not in use", handle: deleting("name", (*broker.Session).DeleteTerm)},
		{path: "PUT" + function, name: "putFunction", summary: "Declare a function, or change it", takes: asJSON[FunctionRequest](), gives: asJSON[SavedFunction](), handle: putFunction},
		{path: "DELETE" + function, name: "deleteFunction", summary: "Delete a function that is not in use", handle: deleting("name", (*broker.Session).DeleteFunction)},
		{path: "PUT /v1/settings", name: "putSettings", summary: "Replace the settings", takes: asJSON[Settings](), gives: asJSON[Settings](), handle: putSettings},
	})...)
}

func accessRoutes() []route {
	return append(forRole(admins, []route{
		{path: "POST /v1/tokens", name: "createToken", summary: "Make a token; the first must be an admin's", takes: asJSON[TokenRequest](), gives: asJSON[Token](), status: http.StatusCreated, handle: createToken},
		{path: "GET /v1/tokens", name: "listTokens", summary: "List the tokens of all owners", parameters: paging, gives: asJSON[Page[Token]](), handle: listing((*broker.Session).Tokens, tokenOf)},
		{path: "DELETE /v1/tokens/{id}", name: "revokeToken", summary: "Revoke a token, and end its streams", handle: deleting("id", (*broker.Session).RevokeToken)},
		{path: "GET /v1/owners", name: "listOwners", summary: "List the owners, with what they use", parameters: paging, gives: asJSON[Page[Owner]](), handle: listing((*broker.Session).Owners, ownerOf)},
	}),
		route{path: "GET /v1/me", name: "whoAmI", summary: "Show what this token may do", access: anyToken, gives: asJSON[Identity](), handle: whoAmI},
		route{path: "POST /v1/tickets", name: "createTicket", summary: "Get a stream's URL that needs no token, for EventSource", access: subscribers, takes: asJSON[TicketRequest](), gives: asJSON[Ticket](), handle: createTicket},
	)
}

func forRole(role access, routes []route) []route {
	for i := range routes {
		routes[i].access = role
	}
	return routes
}
