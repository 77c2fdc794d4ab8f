package hark_test

import (
	"compress/gzip"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/hark/hark"
)

// SQLite reads the file itself, and its indexes only make the counting quick.
const salesSchema = `
CREATE TABLE sales(id TEXT, date TEXT, price REAL, bedrooms INT, bathrooms REAL, sqft_living INT, sqft_lot INT,
	floors REAL, waterfront INT, view INT, condition INT, grade INT, sqft_above INT, sqft_basement INT, yr_built INT,
	yr_renovated INT, zipcode TEXT, lat REAL, long REAL, sqft_living15 INT, sqft_lot15 INT);
.import --csv --skip 1 sales.csv sales
ALTER TABLE sales ADD COLUMN day TEXT;
UPDATE sales SET day = substr(date, 1, 4) || '-' || substr(date, 5, 2) || '-' || substr(date, 7, 2);
CREATE INDEX by_zipcode ON sales(zipcode, price);
CREATE INDEX by_price ON sales(price);
CREATE INDEX by_place ON sales(lat, long);
CREATE INDEX by_day ON sales(day);
CREATE INDEX by_id ON sales(id);
ANALYZE;
PRAGMA case_sensitive_like = ON;
BEGIN;
`

// The searches are SQL but for their dates, which SQLite compares as text.
var toSQL = strings.NewReplacer("date ", "day ", "DATE ", "")

type salesSearches struct {
	*rand.Rand
	sales []sale
}

func (s salesSearches) sale() sale { return s.sales[s.IntN(len(s.sales))] }

// next returns a narrow test, as people's searches have, and up to three wishes.
func (s salesSearches) next() string {
	near := s.sale()
	search := pick(s.Rand,
		fmt.Sprintf("zipcode = '%v' AND price <= %.0f", near.Zipcode, near.Price),
		fmt.Sprintf("zipcode IN ('%v', '%v', '%v') AND price BETWEEN %.0f AND %.0f",
			near.Zipcode, s.sale().Zipcode, s.sale().Zipcode, near.Price*0.9, near.Price*1.1),
		fmt.Sprintf("price >= %.0f AND price < %.0f", near.Price, near.Price+5000),
		fmt.Sprintf("lat BETWEEN %v AND %.4f AND long > %.3f AND long <= %v", near.Lat, near.Lat+0.005, near.Long-0.1, near.Long),
		fmt.Sprintf("date BETWEEN DATE '%s' AND DATE '%s'", near.day(0), near.day(s.IntN(3))),
		fmt.Sprintf("(price = %.0f OR date = DATE '%s')", near.Price, s.sale().day(0)),
		fmt.Sprintf("id LIKE '%.3s%%'", fmt.Sprint(1000+s.IntN(9000))),
	)
	for range s.IntN(4) {
		search += " AND " + s.wish(2)
	}
	return search
}

func (s salesSearches) wish(depth int) string {
	like, comparison := s.sale(), pick(s.Rand, "<", "<=", ">", ">=", "!=")
	switch kind := s.IntN(12); {
	case depth > 0 && kind < 2:
		return "(" + s.wish(depth-1) + pick(s.Rand, " OR ", " OR ", " AND ") + s.wish(depth-1) + ")"
	case depth > 0 && kind == 2:
		return "NOT " + s.wish(depth-1)
	case kind < 5:
		return fmt.Sprintf("sqft_living %s %v", comparison, like.Size)
	case kind < 7:
		return fmt.Sprintf("%s %s %d", pick(s.Rand, "bedrooms", "bathrooms", "floors", "view"), pick(s.Rand, "=", comparison), 1+s.IntN(3))
	case kind == 7:
		return fmt.Sprintf("grade %s (%d, %d, 7)", pick(s.Rand, "IN", "NOT IN"), 5+s.IntN(6), 5+s.IntN(6))
	case kind == 8:
		return fmt.Sprintf("date %s DATE '%s'", comparison, like.day(0))
	case kind == 9:
		return fmt.Sprintf("zipcode %s '%s'", pick(s.Rand, "LIKE", "NOT LIKE"), pick(s.Rand, "981%", "980_2", "%3", "%05%", "9%1_"))
	case kind == 10:
		return fmt.Sprintf("yr_built %s %d AND %d", pick(s.Rand, "BETWEEN", "NOT BETWEEN"), 1900+s.IntN(70), 1970+s.IntN(46))
	}
	return pick(s.Rand, "waterfront", "sqft_living > sqft_living15", fmt.Sprintf("price / sqft_living < %d", 150+s.IntN(300)))
}

func TestSavedSearchesCountAsInSQLite(t *testing.T) {
	if _, err := exec.LookPath("sqlite3"); err != nil {
		t.Skip("the program sqlite3 is not on PATH")
	}
	t.Parallel()
	count := lighter(100_000)
	events := readEvents(t, salesFile)
	source, engine := salesSearches{rand.New(rand.NewPCG(1, 2)), decodeAll[sale](t, events)}, newEngine(t)
	searches := make([]string, count)
	for i := range searches {
		searches[i] = source.next()
		subscribe(t, engine, strconv.Itoa(i), searches[i])
	}
	got, matched := make(map[string]int, count), 0
	var notes []hark.Notification
	for _, event := range events {
		var err error
		if notes, err = engine.Publish(t.Context(), event, notes[:0]); err != nil {
			t.Fatal(err)
		}
		for _, note := range notes {
			got[note.Subscription]++
		}
		matched += len(notes)
	}
	for i, want := range countInSQLite(t, searches) {
		if got := strconv.Itoa(got[strconv.Itoa(i)]); got != want {
			t.Fatalf("query %s: %s matches, but SQLite counts %s", searches[i], got, want)
		}
	}
	t.Logf("%d of %d searches matched, %d times in all", len(got), count, matched)
	if len(got) < count/2 {
		t.Error("too few searches matched for the comparison to mean much")
	}
}

func countInSQLite(t *testing.T, searches []string) []string {
	t.Helper()
	table, err := gzip.NewReader(openData(t, salesFile))
	if err != nil {
		t.Fatal(err)
	}
	text, err := io.ReadAll(table)
	if err != nil {
		t.Fatal(err)
	}
	folder := t.TempDir()
	if err := os.WriteFile(filepath.Join(folder, "sales.csv"), text, 0o600); err != nil {
		t.Fatal(err)
	}
	var script, problems strings.Builder
	script.WriteString(salesSchema)
	for _, search := range searches {
		fmt.Fprintf(&script, "SELECT count(*) FROM sales WHERE %s;\n", toSQL.Replace(search))
	}
	command := exec.CommandContext(t.Context(), "sqlite3", "-batch", "-bail", "-init", os.DevNull, ":memory:")
	command.Dir, command.Stdin, command.Stderr = folder, strings.NewReader(script.String()), &problems
	output, err := command.Output()
	counts := strings.Fields(string(output))
	if err != nil || len(counts) != len(searches) {
		t.Fatalf("sqlite3 gave %d counts for %d searches: %v\n%s", len(counts), len(searches), err, &problems)
	}
	return counts
}
