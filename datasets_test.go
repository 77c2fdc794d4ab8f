package hark_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"testing"
	"time"

	"github.com/hark/hark"
	"github.com/hark/hark/internal/input"
	"github.com/hark/hark/internal/testkit/corpus"
)

const (
	// salesFile holds house sales in King County, Washington, from the county.
	salesFile = "king_county_sales.csv.gz"
	// rentalsFile holds listings in New York, from Inside Airbnb.
	rentalsFile = "nyc_airbnb_2019.csv.gz"
	// webhooksFile holds GitHub's example payloads, from the Octokit contributors.
	webhooksFile = "github_webhooks.jsonl.gz"
)

type sale struct {
	Date             string
	Zipcode          json.Number
	Price, Lat, Long float64
	Size             float64 `json:"sqft_living"`
}

// day returns the day of the sale, or one some days later.
func (s sale) day(later int) string {
	sold, err := time.Parse("20060102T150405", s.Date)
	if err != nil {
		panic(err)
	}
	return sold.AddDate(0, 0, later).Format(time.DateOnly)
}

type rental struct {
	Name                any
	Latitude, Longitude float64
}

func openData(t *testing.T, name string) io.Reader {
	t.Helper()
	content, err := os.ReadFile(corpus.Path(t, name))
	if err != nil {
		t.Fatal(err)
	}
	return bytes.NewReader(content)
}

func readEvents(t *testing.T, name string) []hark.Event {
	t.Helper()
	reader := input.NewReader(openData(t, name), input.Options{})
	var events []hark.Event
	for {
		record, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return events
		}
		if err != nil {
			t.Fatal(err)
		}
		events = append(events, hark.Event{Data: bytes.Clone(record.Data)})
	}
}

func decodeAll[Row any](t *testing.T, events []hark.Event) []Row {
	t.Helper()
	rows := make([]Row, len(events))
	for i, event := range events {
		decoder := json.NewDecoder(bytes.NewReader(event.Data))
		decoder.UseNumber()
		if err := decoder.Decode(&rows[i]); err != nil {
			t.Fatal(err)
		}
	}
	return rows
}

func pick[Choice any](random *rand.Rand, choices ...Choice) Choice {
	return choices[random.IntN(len(choices))]
}
