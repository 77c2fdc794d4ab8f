package console_test

import (
	"strings"
	"testing"

	"github.com/hark/hark/internal/testkit/browser"
)

func TestTune(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	r.apply(central)
	r.publish(flats())
	p := r.open("/#/tune")
	p.See("h1", "close")
	p.See(".effect", "40 matchesamong the last 100 events")
	p.See(".legend", "downtown")
	equal(t, p.Text("textarea"), "FROM listings WHERE downtown IS close")

	// A step is 100 m here, and the cut of 0.5 lies halfway between the points.
	p.Focus(".handle:last-child")
	p.Press(strings.Repeat(browser.Left, 4))
	equal(t, p.Text("[name=shape]"), "falling(2km, 5.6km)")
	p.See(".effect", "40 → 38 matches")
	p.See(".lost", "2 shut out")
	p.Click(`.lost [data-seq="40"] button`, "")
	p.See("dialog", "Would not match")
	p.Press(browser.Escape)

	// Events that come meanwhile do not move the comparison, and nothing is applied yet.
	r.publish(flats())
	p.Focus(".cut-handle")
	p.Press(strings.Repeat(browser.Down, 25))
	p.See(".effect", "40 → 47 matches")
	p.See(".gained", "7 let in")
	r.expect("/v1/terms/close", "falling(2km, 6km)")
	r.expect("/v1/settings", "0.5")
	p.Click("button", "Reset")
	equal(t, p.Text("[name=shape]")+p.Text("[name=cut]"), "falling(2km, 6km)0.5")

	// A drag by a quarter of the way between the points is a kilometre.
	between := browser.Eval[float64](p, "(([a, b]) => b.offsetLeft - a.offsetLeft)(document.querySelectorAll('.handle'))")
	p.Drag(".handle:first-child", between/4, 30)
	p.See(".effect", "40 → 45 matches")
	equal(t, p.Text("[name=shape]"), "falling(3km, 6km)")
	p.Drag(".cut-handle", 0, -browser.Eval[float64](p, "document.querySelector('.plot').offsetHeight")/4)
	equal(t, p.Text("[name=cut]"), "0.75")
	p.Click(".segments button", "triangle")
	equal(t, p.Text("[name=shape]"), "triangle(3km, 4.5km, 6km)")
	p.See(".effect", "40 → 7 matches")

	p.Click("button", "Apply to all")
	p.See(".notice", "Applied")
	p.See(".effect", "14 matchesamong the last 200 events")
	r.expect("/v1/terms/close", "triangle(3km, 4.5km, 6km)")
	r.expect("/v1/settings", "0.75")

	p.Fill("[name=shape]", "falling(6km, 2km)")
	p.See(".effect [role=alert]", "falling")
	p.Click(".picker a", "New")
	p.Fill("[name=name]", "cheap")
	p.Fill("[name=shape]", "curve(500: 1, 700: 0.5, 900: 0)")
	p.Press(browser.Enter)
	p.See(".effect", "Give it a search")
	p.Fill("textarea", "FROM listings WHERE NOT (rent * 1 IS NOT VERY cheap)")
	p.See(".legend", "rent * 1")
	p.Focus(".handle:nth-child(2)")
	p.Press(browser.Up + browser.Up)
	equal(t, p.Text("[name=shape]"), "curve(500: 1, 700: 0.6, 900: 0)")
}

// Whatever is done to a shape on the page, the server takes it, and gives the degrees that the page draws.
func TestShapesAgreeWithTheServer(t *testing.T) {
	t.Parallel()
	p := newRig(t, nil).open("/")
	faults := browser.Eval[[]string](p, `(async () => {
		const shapes = await import('/console/shapes.js'), {post} = await import('/console/api.js'), faults = [];
		let seed = 1;
		const random = () => (seed = seed * 48271 % 2147483647) / 2147483647, pick = (items) => items[Math.floor(random() * items.length)];
		for (const start of ['falling(500m, 1.5km)', 'TRAPEZOID(-3, -3, 0.25, 0.25)', 'gaussian(2mi, 0.5mi)', 'curve(1e-3: 0, 2e-3: 1)', 'triangle(10ft, 20ft, 20ft)', 'rising(1e9, 4e9)']) {
			let text = start;
			for (let round = 0; round < 30; round++) {
				let shape = shapes.parseShape(text);
				if (!shape) return [text + ' cannot be read back'];
				const [low, high] = shapes.extentOf(shape), step = shapes.roundStep((high - low) / 50), anywhere = () => low + (high - low) * (2 * random() - 0.5);
				const x = anywhere();
				const {degree} = await post('v1/explain', {query: 'x IS t', terms: [{name: 't', shape: text}], event: {x}}).catch((error) => ({degree: error.message}));
				if (!(Math.abs(degree - shapes.degreeAt(shape, x)) < 1e-5)) faults.push(text + ' at ' + x + ': ' + degree);
				shape = round % 3 ? shapes.movePoint(shape, Math.floor(random() * shape.points.length), {x: shapes.snap(anywhere(), step), y: random()}, step)
					: shapes.swapKind(shape, round ? pick(shapes.shapeKinds.slice(0, -1)) : 'curve');
				text = shapes.spellShape(shape);
			}
		}
		return faults;
	})()`)
	equal(t, strings.Join(faults, "\n"), "")
}

func TestPartsOfQueriesAndMetrics(t *testing.T) {
	t.Parallel()
	p := newRig(t, nil).open("/")
	for expression, want := range map[string]string{
		`subjectOf('a = 1 AND distance(point(lat, lon), point(1, 2)) IS NOT VERY close', 'close')`: "distance(point(lat, lon), point(1, 2))",
		`subjectOf("FROM t WHERE t = 'x IS close' or degree(rent / size ~= close) > 0", 'close')`:  "rent / size",
		`subjectOf('close = 1', 'close')`:                          "undefined",
		`conditionOf("top = 'TOP 3' min degree 0.2 TOP 3 PER 1h")`: "top = 'TOP 3' ",
		`conditionOf('FROM a once per id')`:                        "FROM a ",
		`conditionOf('degree(a) > 0')`:                             "degree(a) > 0",
		`everyEvent("-- note\n from a.>, 'it''s' WHERE x")`:        "FROM 'a.>', 'it''s'",
		`everyEvent("WHERE from = 1", ['b'])`:                      "FROM 'b'",
		`['a.#', 'a.>', '*', '*.*'].map(p => fitsTopic(p, 'a'))`:   "true,false,true,false",
		// Of 10 new requests, 5 took up to 1 s and 5 from 1 s to 3 s.
		`[0.5, 0.75].map(part => quantile([[1, 7], [3, 7], [Infinity, 7]], [[1, 12], [3, 17], [Infinity, 17]], part))`: "1,2",
		`quantile([[1, 7]], [[1, 7]], 0.5)`: "undefined",
	} {
		got := browser.Eval[string](p, `(async () => {
			const {subjectOf, conditionOf, everyEvent, fitsTopic} = await import('/console/syntax.js'), {quantile} = await import('/console/metrics.js');
			return String(`+expression+`);
		})()`)
		if got != want {
			t.Errorf("%s is %q, want %q", expression, got, want)
		}
	}
}
