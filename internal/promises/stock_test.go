package promises

import "fmt"

// This is what the sample data is made of. The early events are in its snapshot, the late ones
// only in its log, and the further ones come once it has been opened again.
var (
	earlyListings   = []string{listing("a", "Lyon", 700, 90), listing("b", "Lyon", 950, 62), listing("c", "Nantes", 820, 75), listing("d", "Lille", 1300, 48)}
	lateListings    = []string{listing("e", "Nantes", 880, 81), listing("f", "Brest", 1250, 40), listing("g", "Lille", 1010, 70)}
	furtherListings = []string{listing("a", "Lyon", 1100, 30), listing("f", "Brest", 1350, 35), listing("h", "Lille", 900, 55), listing("d", "Metz", 800, 20), listing("f", "Brest", 850, 25)}
)

func listing(id, city string, rent, size int) string {
	return fmt.Sprintf(`{"id":%q,"city":%q,"rent":%d,"size":%d,"lat":45.%[4]d,"lon":4.%[3]d,"title":"Quiet flat in %[2]s","tags":["lift"],"look":[%[3]d,%[4]d0]}`, id, city, rent, size)
}

// plainSubscriptions keep no state. They are bodies of a PUT.
var plainSubscriptions = map[string]string{
	"exact":    `{"query": "FROM listings WHERE city IN ('Lyon', 'Brest') AND rent / size < 40 AND NOT tags = 'damp'"}`,
	"topics":   `{"query": "FROM listings.#, sensors.*"}`,
	"vague":    `{"query": "FROM listings WHERE rent IS low AND size ~= 70 +- 45"}`,
	"near":     `{"query": "FROM listings WHERE distance(point(lat, lon), point(45.5, 4.8)) < 40km"}`,
	"words":    `{"query": "FROM listings WHERE title CONTAINS 'quiet flat' AND city LIKE 'L%'"}`,
	"calling":  `{"query": "FROM listings WHERE rooms(size) AS ?rooms AND ?rooms >= 2"}`,
	"pattern":  `{"pattern": {"rent": [{"numeric": ["<", 900]}]}, "topics": ["listings"]}`,
	"expiring": `{"query": "FROM listings WHERE rent < 1000", "expires": "2080-01-02T00:00:00Z"}`,
	"paused":   `{"query": "FROM listings", "paused": true}`,
}

// statefulQueries each give something else for the further events than they would without the earlier ones.
func statefulQueries() map[string]string {
	queries := map[string]string{
		"window":       "TOP 2 BY rent ASC PER 24h",
		"count-window": "TOP 1 BY size PER 6 EVENTS",
		"distinct":     "TOP 2 DISTINCT city BY size PER 24h",
		"latest":       "TOP 2 LATEST city BY rent ASC PER 24h",
		"half-life":    "TOP 1 BY size HALF LIFE 6h PER 24h",
		"by-function":  "TOP 1 BY rooms(size) PER 24h",
		// The zone has no rules that could change.
		"digest":       "TOP 4 BY size EVERY 1d AT '08:00' IN 'Etc/GMT-1'",
		"count-digest": "TOP 3 BY size EVERY 10 EVENTS",
		"new-digest":   "TOP 2 BY rent ASC EVERY 3 EVENTS ONCE PER id",
		"once":         "ONCE PER id",
		"once-a-while": "ONCE PER city FOR 12h",
		"alarm":        "WHERE rent > 1200 ONCE PER id UNTIL rent < 900",
	}
	// So many that are alike share a window.
	for i := range 9 {
		queries[fmt.Sprint("alike-", i)] = fmt.Sprintf("TOP %d BY size PER 12h", 1+i%3)
		queries[fmt.Sprint("nearest-", i)] = fmt.Sprintf("TOP 1 BY distance(point(lat, lon), point(45.%d, 4.8)) ASC PER 24h", 70+i)
	}
	for id, query := range queries {
		queries[id] = "FROM listings " + query
	}
	return queries
}
