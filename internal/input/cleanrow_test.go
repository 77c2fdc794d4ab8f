package input

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// transcript reads a table with or without the one-pass path, and counts the
// rows that took it.
func transcript(file string, options Options, onePass bool) (lines []string, clean int) {
	options.Format = CSV
	options.Warn = func(line int, message string) { lines = append(lines, fmt.Sprint(line, message)) }
	reader := NewReader(strings.NewReader(file), options)
	if reader.open() != nil {
		return nil, 0
	}
	table := reader.records.(*tableReader)
	if !onePass {
		table.room = nil
	}
	for {
		record, err := reader.Next()
		if _, isBadRow := err.(*LineError); err != nil && !isBadRow { //nolint:errorlint // Never wrapped.
			return lines, clean
		}
		if err == nil && table.room != nil && &record.Data[0] == &table.room[0] {
			clean++
		}
		lines = append(lines, fmt.Sprintf("%d %s %v", record.Line, record.Data, err))
	}
}

func TestCleanRowsAgreeWithTheGeneralPath(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 10))
	usual := [][]string{
		{"1", "-20", "0", "12345678", "123456789", `"7"`, "", "NA"},
		{"0.5", "-12345678.12345678", "1.123456789", "1.234", "1e5"},
		{"1.234", "45322"},
		{"x", `"a,b;c"`, "Привет, мир"[:12], "a longer text than a word!", " y ", "NA", "2 rooms"},
		{"2024-01-31", "20141013T000000", ""},
		{""},
	}
	odd := []string{"007", "-", "1.", "-.5", "1,5", "Total", `\`, `"a""b"`, "\"a\nb\"", `"`, `""`, `"a"b`, "\xe9", "\x00", "\t", "\r", "\n",
		"31/01/2024", "$5", `="1"`, "\u00a0", "\x7f", "1 ", "a", byteOrderMark}
	clean, all := 0, 0
	for round := range 200 {
		delimiter, lineEnd := string(",;|\t"[random.IntN(4)]), []string{"\n", "\r\n", "\r"}[random.IntN(3)]
		names := []string{"a", "b", strings.Repeat("long", 10), "d"}[:1+random.IntN(4)]
		kinds := random.Perm(len(usual))[:len(names)]
		var file strings.Builder
		file.WriteString(strings.Join(names, delimiter) + lineEnd)
		for range 60 + max(0, 1-round%10)*sampleRows {
			var row []string
			for _, kind := range kinds {
				choices := usual[kind]
				if random.IntN(20) == 0 {
					choices = odd
				}
				row = append(row, choices[random.IntN(len(choices))])
			}
			file.WriteString(strings.Join(row, delimiter) + lineEnd)
		}
		options := []Options{{}, {Fields: []string{"a"}, DateFields: []string{"a"}}, {Decimal: DecimalComma}}[round%3]
		want, _ := transcript(file.String(), options, false)
		got, count := transcript(file.String(), options, true)
		if diff := cmp.Diff(want, got); diff != "" {
			t.Fatalf("round %d:\n%s", round, diff)
		}
		clean, all = clean+count, all+len(got)
	}
	if clean*3 < all {
		t.Errorf("only %d of %d rows were clean", clean, all)
	}
}

func FuzzCleanRows(f *testing.F) {
	f.Add("a,b,c\n", "1,-2.5,\"x y\"\r\n", "NA,,é\n")
	f.Fuzz(func(t *testing.T, header, usual, other string) {
		file := header + strings.Repeat(usual, enoughValues) + other + strings.Repeat(usual, enoughValues)
		want, _ := transcript(file, Options{}, false)
		if got, _ := transcript(file, Options{}, true); !cmp.Equal(want, got) {
			t.Fatal(cmp.Diff(want, got))
		}
	})
}
