package api

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hark/hark/internal/broker"
)

// A parameter is one of a route's query.
type parameter struct {
	name string
	// kind is a type of JSON Schema.
	kind        string
	description string
	// least and most bound an integer. A most of 0 is no bound.
	least, most uint64
	required    bool
}

func text(name, description string) parameter {
	return parameter{name: name, kind: "string", description: description}
}

func flag(name, description string) parameter {
	return parameter{name: name, kind: "boolean", description: description}
}

// maxWaitSeconds stays below the time after which proxies commonly give up.
const maxWaitSeconds = 55

var (
	ownerParameter  = text("owner", "The owner to act for. Only an admin may name another than its own.")
	ticketParameter = text("ticket", "Stands in for the token; see /v1/tickets.")
	callsParameter  = flag("calls", "Call functions. Otherwise their results are unknown.")
	limitParameter  = parameter{name: "limit", kind: "integer", least: 1, most: broker.MaxLimit, description: fmt.Sprintf("The most items to answer with. The default is %d.", broker.DefaultLimit)}
	waitParameter   = parameter{name: "wait", kind: "integer", most: maxWaitSeconds, description: "Seconds to wait if there is nothing yet."}
	paging          = []parameter{text("after", "The next of the page before."), limitParameter}
)

// readParameters refuses a name that it does not know, since a misspelt dry_run would do harm.
func (c *call) readParameters() (err error) {
	if raw := c.request.URL.RawQuery; raw != "" {
		if c.query, err = url.ParseQuery(raw); err != nil {
			return invalid("the URL's query cannot be read: %v; curl's --url-query encodes one", err)
		}
	}
	known := 0
	for _, p := range c.route.parameters {
		values := c.query[p.name]
		switch {
		case len(values) > 1:
			return invalid("the parameter %s is given more than once", p.name)
		case len(values) == 1:
			if err := p.check(values[0]); err != nil {
				return err
			}
			known++
		case p.required:
			return invalid("the parameter %s is needed", p.name)
		}
	}
	if known == len(c.query) {
		return nil
	}
	names := convert(c.route.parameters, func(p parameter) string { return p.name })
	unknown := slices.DeleteFunc(slices.Sorted(maps.Keys(c.query)), func(name string) bool { return slices.Contains(names, name) })
	return invalid("there is no parameter %.40q here; this route takes %s", unknown[0], strings.Join(names, ", "))
}

func (p parameter) check(value string) error {
	switch p.kind {
	case "boolean":
		if _, err := strconv.ParseBool(value); err != nil && value != "" {
			return invalid("%s is true or false, not %.40q", p.name, value)
		}
	case "integer":
		number, err := strconv.ParseUint(value, 10, 64)
		if p.most > 0 && (err != nil || number < p.least || number > p.most) {
			return invalid("%s is a whole number from %d to %d, not %.40q", p.name, p.least, p.most, value)
		}
		if err != nil || number < p.least {
			return invalid("%s is a whole number from %d, not %.40q", p.name, p.least, value)
		}
	}
	return nil
}

// isSet counts a name without a value as true.
func (c *call) isSet(name string) bool {
	set, err := strconv.ParseBool(c.query.Get(name))
	return c.query.Has(name) && (set || err != nil)
}

// number is 0 for a parameter that is not given.
func (c *call) number(name string) uint64 {
	number, _ := strconv.ParseUint(c.query.Get(name), 10, 64) // It has been checked.
	return number
}

func (c *call) limit() int { return int(c.number("limit")) }

func (c *call) wait() time.Duration { return time.Duration(c.number("wait")) * time.Second }

// accepts reports whether the request asks for a media type by its name.
func accepts(request *http.Request, mediaType string) bool {
	for item := range strings.SplitSeq(strings.Join(request.Header.Values("Accept"), ","), ",") {
		if mediaTypeOf(item) == mediaType {
			return true
		}
	}
	return false
}

func mediaTypeOf(header string) string {
	name, _, _ := strings.Cut(header, ";")
	return strings.ToLower(strings.TrimSpace(name))
}
