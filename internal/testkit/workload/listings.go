package workload

import (
	"math"
	"strconv"
)

var (
	cities = skewedLabels("city-", 200, 1)
	agents = evenLabels("agent-", 5000)
)

func price(s source) float64     { return s.LogNormal(400_000, 0.6) }
func size(s source) float64      { return s.LogNormal(90, 0.45) }
func latitude(s source) float64  { return s.Uniform(40, 50) }
func longitude(s source) float64 { return s.Uniform(5, 15) }

// listings matches homes for sale against one kind of search.
type listings func(source) Condition

func (search listings) query(s source) Query { return Query{Where: search(s)} }

func (listings) event(s source) Event {
	return envelope(s, defaultTopic,
		object{}.text("city", cities.draw(s)).decimal("price", 100*math.Round(price(s)/100), 0),
		object{}.decimal("size", size(s), 0).decimal("lat", latitude(s), 4).decimal("lon", longitude(s), 4),
		object{}.whole("bedrooms", s.Whole(1, 6)).flag("garden", s.Happens(0.5)).text("agent", agents.draw(s)))
}

// around is the range within a fraction of centre, with its ends on multiples of step.
func around(field string, centre, fraction, step float64) Between {
	reach := centre * fraction
	return Between{field, step * math.Round((centre-reach)/step), step * math.Round((centre+reach)/step)}
}

func priceTest(s source) Condition { return around("price", price(s), s.Uniform(0.03, 0.15), 1000) }

func sizeTest(s source) Condition {
	if s.Happens(0.3) {
		return Above{Field: "size", Bound: math.Round(size(s)), OrEqual: true}
	}
	return around("size", size(s), s.Uniform(0.05, 0.25), 1)
}

func savedSearch(s source) Condition {
	tests := And{cities.test(s, "city", 1), priceTest(s), sizeTest(s)}
	if s.Happens(0.6) {
		fewest := s.Whole(1, 6)
		tests = append(tests, Between{"bedrooms", float64(fewest), float64(s.Whole(fewest, fewest+1))})
	}
	if s.Happens(0.3) {
		tests = append(tests, Flag{Field: "garden", Value: s.Happens(0.8)})
	}
	return tests
}

func boxSearch(s source) Condition {
	reach := s.Uniform(0.2, 0.8)
	side := func(field string, centre float64) Between {
		return Between{field, rounded(centre-reach, 3), rounded(centre+reach, 3)}
	}
	tests := And{side("lat", latitude(s)), side("lon", longitude(s)), priceTest(s)}
	if s.Happens(0.5) {
		tests = append(tests, sizeTest(s))
	}
	return tests
}

func tangledSearch(s source) Condition {
	anyCity := evenLabels(cities.prefix, cities.count)
	offered := Or{And{anyCity.test(s, "city", 1), priceTest(s)}, agents.test(s, "agent", 2)}
	roomy := Or{sizeTest(s), And{
		Flag{Field: "garden", Value: true, Bare: true},
		Above{Field: "bedrooms", Bound: float64(s.Whole(3, 5))},
	}}
	unwanted := Or{tags.test(s, "tags", s.Whole(1, 4)), Prefix{"source", services.prefix + strconv.Itoa(s.Whole(1, 9))}}
	return And{offered, roomy, Not{unwanted}}
}

func vagueSearch(s source) Condition {
	radius := float64(s.Whole(20, 59))
	return And{
		Near{rounded(latitude(s), 3), rounded(longitude(s), 3), radius, 2 * radius},
		About{"size", math.Round(size(s))},
		priceTest(s),
	}
}
