// Package routing finds the way between sites by link state: each site floods an advert with its neighbours, and
// works out the paths of fewest links from all the adverts. It has no clock, socket or goroutine.
package routing

import (
	"errors"
	"maps"
	"slices"
	"time"
)

const (
	// MaxSites bounds the sites that a table knows, and so the length of a path.
	MaxSites = 256
	// Memory is how long a site that cannot be reached is still known.
	Memory = time.Hour
	// leap takes a serial past all that an earlier run of this site can have left behind, if the clock was set back.
	leap = 1 << 32
)

// An Advert is what a site says of itself. It must not be changed.
type Advert struct {
	Site string
	// Log tells apart two sites of one name. The nodes of a cluster share it.
	Log uint32
	// Run is when this run of the site began, in Unix nanoseconds.
	Run uint64
	// Serial rises with each advert, also from run to run.
	Serial     uint64
	Neighbours []string
}

// The reasons for which an advert is not simply taken or dropped.
var (
	ErrNamesake     = errors.New("another running site has this site's name")
	ErrTooManySites = errors.New("there are too many sites")
)

// A Route is what is known of the way to another site.
type Route struct {
	Advert
	// Via is the neighbour that comes first. For a site that cannot be reached it is the last that did, or "".
	Via       string
	Reachable bool
	// lost is when the site was first seen out of reach.
	lost time.Time
	// regained says that it has come back in reach since the last tick.
	regained bool
}

// A Table is one site's knowledge. It is for one goroutine at a time.
type Table struct {
	own    Advert
	routes map[string]*Route
	// rival is the last run that outbid this one under its name, and bid the serial that is still to be beaten.
	rival, bid uint64
}

// New returns the table of a site without neighbours. It has heard of some sites, but knows no way to them.
func New(site string, log uint32, now time.Time, heardOf []string) *Table {
	run := uint64(now.UnixNano())
	t := &Table{own: Advert{Site: site, Log: log, Run: run, Serial: run}, routes: make(map[string]*Route)}
	for _, name := range heardOf {
		if name != site && len(t.routes) < MaxSites-1 {
			t.routes[name] = &Route{Advert: Advert{Site: name}}
		}
	}
	return t
}

// Own returns this site's advert.
func (t *Table) Own() Advert { return t.own }

// SetNeighbours makes a new advert of this site's, which is to be flooded.
func (t *Table) SetNeighbours(names []string) Advert {
	t.own.Serial++
	t.own.Neighbours = slices.Sorted(slices.Values(names))
	t.findPaths()
	return t.own
}

// Hear takes adverts from a neighbour, and returns those to flood. An error is about one of them, and the rest count.
// With ErrNamesake, rival is the other site's advert.
func (t *Table) Hear(adverts []Advert) (flood []Advert, rival Advert, err error) {
	for _, advert := range adverts {
		route := t.routes[advert.Site]
		switch {
		case advert.Site == t.own.Site:
			if advert.Run == t.own.Run || advert.Serial < t.own.Serial {
				continue
			}
			// A run that is over cannot answer a leap. Between two that run, the older answers at once only if
			// the other must give way. Otherwise it waits for a tick, or the two would never rest.
			if advert.Run == t.rival {
				rival, err = advert, ErrNamesake
				if advert.Run < t.own.Run || advert.Log == t.own.Log {
					t.bid = max(t.bid, advert.Serial)
					continue
				}
			}
			t.rival, t.own.Serial = advert.Run, advert.Serial+leap
			flood = append(flood, t.own)
		case route == nil && len(t.routes) >= MaxSites-1:
			err = ErrTooManySites
		case route == nil:
			t.routes[advert.Site], flood = &Route{Advert: advert}, append(flood, advert)
		case advert.Serial > route.Serial:
			route.Advert, flood = advert, append(flood, advert)
		}
	}
	if flood != nil {
		t.findPaths()
	}
	return flood, rival, err
}

// findPaths searches breadth first, over the links that both ends tell of. Of equal paths it takes the one through
// the first neighbour by name, so that what goes to several sites stays together for as long as it can.
func (t *Table) findPaths() {
	for _, route := range t.routes {
		route.Reachable = false
	}
	for queue := []*Route{{Advert: t.own}}; len(queue) > 0; queue = queue[1:] {
		from := queue[0]
		for _, name := range from.Neighbours {
			if to := t.routes[name]; to != nil && !to.Reachable && slices.Contains(to.Neighbours, from.Site) {
				to.regained = to.regained || !to.lost.IsZero()
				if to.Reachable, to.Via, to.lost = true, from.Via, (time.Time{}); from.Via == "" {
					to.Via = name
				}
				queue = append(queue, to)
			}
		}
	}
}

// Tick forgets the sites that have been out of reach for Memory. It returns the adverts to flood.
func (t *Table) Tick(now time.Time) (flood []Advert) {
	maps.DeleteFunc(t.routes, func(_ string, route *Route) bool {
		// Others may have forgotten it meanwhile, and its advert need not have changed.
		if route.regained {
			route.regained, flood = false, append(flood, route.Advert)
		}
		if !route.Reachable && route.lost.IsZero() {
			route.lost = now
		}
		return !route.Reachable && now.Sub(route.lost) >= Memory
	})
	if t.bid < t.own.Serial {
		return flood
	}
	t.own.Serial = t.bid + leap
	return append(flood, t.own)
}

// Forget drops a site that is out of reach.
func (t *Table) Forget(site string) { delete(t.routes, site) }

// Route returns the way to a site, or the zero value for an unknown one.
func (t *Table) Route(site string) Route {
	if route := t.routes[site]; route != nil {
		return *route
	}
	return Route{}
}

// Routes returns those to all other known sites, by name.
func (t *Table) Routes() []Route {
	routes := make([]Route, 0, len(t.routes))
	for _, name := range slices.Sorted(maps.Keys(t.routes)) {
		routes = append(routes, *t.routes[name])
	}
	return routes
}

// Adverts returns all that a new neighbour should hear.
func (t *Table) Adverts() []Advert {
	adverts := []Advert{t.own}
	for _, route := range t.Routes() {
		if route.Serial > 0 {
			adverts = append(adverts, route.Advert)
		}
	}
	return adverts
}
