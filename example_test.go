package hark_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"slices"

	"github.com/hark/hark"
)

func Example() {
	engine := hark.New()
	if err := engine.Subscribe("cheap", "FROM listings.# WHERE rent <= 1000"); err != nil {
		log.Fatal(err)
	}

	var notes []hark.Notification // Reusing it saves Publish from allocating.
	for _, listing := range []string{`{"rent": 1400}`, `{"rent": 950}`} {
		var err error
		notes, err = engine.Publish(context.Background(), hark.Event{Topic: "listings.oslo", Data: []byte(listing)}, notes[:0])
		if err != nil {
			log.Fatal(err)
		}
		for _, note := range notes {
			fmt.Println(note.Subscription, listing)
		}
	}
	// Output: cheap {"rent": 950}
}

// Vague queries match by degree, and the caller puts the best first.
func Example_degrees() {
	engine := hark.New()
	if err := errors.Join(
		engine.Subscribe("couple", "size ~= 60 +- 20 AND rent <= 1000"),
		engine.Subscribe("family", "size ~= 75 +- 15 AND rent IS falling(900, 1200)"),
		engine.Subscribe("student", "size ~= 25"),
	); err != nil {
		log.Fatal(err)
	}

	notes, err := engine.Publish(context.Background(), hark.Event{Data: []byte(`{"size": 69, "rent": 950}`)}, nil)
	if err != nil {
		log.Fatal(err)
	}
	slices.SortFunc(notes, func(a, b hark.Notification) int { return cmp.Compare(b.Degree, a.Degree) })
	for _, note := range notes {
		fmt.Println(note.Subscription, note.Degree)
	}
	// Output:
	// family 0.6
	// couple 0.55
}

func ExampleEngine_SetTerm() {
	engine := hark.New()
	if err := errors.Join(
		engine.SetTerm("close", "falling(2km, 6km)"),
		engine.Subscribe("central", "downtown IS close"),
	); err != nil {
		log.Fatal(err)
	}
	flat := hark.Event{Data: []byte(`{"downtown": 3000}`)}
	notes, err := engine.Publish(context.Background(), flat, nil)
	fmt.Println(notes[0].Degree, err)

	if err := engine.SetTerm("close", "falling(1km, 5km)"); err != nil {
		log.Fatal(err)
	}
	notes, err = engine.Publish(context.Background(), flat, notes[:0])
	fmt.Println(notes[0].Degree, err)
	// Output:
	// 0.75 <nil>
	// 0.5 <nil>
}

func ExampleEngine_Explain() {
	flat := hark.Event{Data: []byte(`{"size": 66, "rent": 950}`)}
	why, err := hark.New().Explain(context.Background(), "size ~= 75 +- 15 AND rent <= 1000", flat)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("matches:", why.Matches)
	for _, test := range why.Tests {
		fmt.Printf("%s saw %s: degree %v, decisive %v\n", test.Test, test.Saw[0].Value, test.Degree, test.Decisive)
	}
	// Output:
	// matches: false
	// size ~= 75 +- 15 saw 66: degree 0.4, decisive true
	// rent <= 1000 saw 950: degree 1, decisive false
}

func ExampleEngine_SubscribePattern() {
	engine := hark.New()
	if err := engine.SubscribePattern("large", []byte(`{"detail": {"size": [{"numeric": [">", 100]}]}}`)); err != nil {
		log.Fatal(err)
	}
	notes, err := engine.Publish(context.Background(), hark.Event{Data: []byte(`{"detail": {"size": 120}}`)}, nil)
	fmt.Println(notes[0].Subscription, err)
	// Output: large <nil>
}

func ExampleQueryError() {
	err := hark.New().Subscribe("cheap", "rent <= AND size > 50")
	if mistake, ok := errors.AsType[*hark.QueryError](err); ok {
		fmt.Printf("line %d, column %d\n%s\n", mistake.Line, mistake.Column, mistake.Excerpt)
	}
	// Output:
	// line 1, column 9
	//   rent <= AND size > 50
	//           ^
}
