package input

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hark/hark/internal/event"
)

func using(fields ...string) Options { return Options{Fields: fields} }

func layoutExamples() []example {
	const two = `{"a":1,"b":"x"} {"a":2,"b":"y"}`
	const wide = `{"a":1,"b":2,"c":3} {"a":4,"b":5,"c":6}`
	skips := func(line int) []string { return says(fmt.Sprintf("warning %d…above it is skipped", line)) }
	return []example{
		{name: "line ends", file: "a,b\r1,x\r\n\n , \n2,y\x1a", events: two, lines: []int{2, 5}},
		{name: "semicolons", file: "a;b\n1;x\n2;y\n;\n", events: two},
		{name: "tabs", file: "a\tb\n1\tx\n2\ty\n", events: two},
		{name: "pipes", file: "| a | b |\n|---|---|\n| 1 | x |\n| 2 | y |\n", events: two, messages: says("warning 2…skipped")},
		{name: "sep line", file: "sep=:\na:b\n1:x\n2:y\n", events: two, lines: []int{3, 4}},
		{name: "stated delimiter", file: "a b\n1 x\n2 y\n", options: Options{Delimiter: ' '}, events: two},
		{name: "stated tsv", file: "a,b\n1,x\n", options: Options{Format: TSV}, events: `{"a,b":"1,x"}`},
		{name: "wrong delimiter", file: "a", options: Options{Delimiter: '"'}, messages: says("fatal…delimiter")},
		{name: "spaces", file: " a , \"b\" ,\n1\u00a0, \" x\",\n 2 ,y ,\n", events: two},
		{name: "commas in every row", file: "a, b;c\nx, y;z\n", events: `{"a, b":"x, y","c":"z"}`},
		{name: "pipes in cells", file: "a,b\n1,x|y|z\n2,x|y|z\n", events: `{"a":1,"b":"x|y|z"} {"a":2,"b":"x|y|z"}`},
		{name: "bracketed names", file: "[a],[b]\n1,2\n", events: `{"[a]":1,"[b]":2}`},
		{name: "json in a cell", file: "a,b\n1,\"\n{\n}\"\n", events: `{"a":1,"b":"\n{\n}"}`},
		{name: "one column", file: "a\n1.234\n2\n", events: `{"a":1.234} {"a":2}`},
		{name: "one column of decimal commas", file: "a\n1,5\n2,5\n", events: `{"a":1.5} {"a":2.5}`},
		{name: "one column of prose", file: "a\nx, y\nz\nw\n", events: `{"a":"x, y"} {"a":"z"} {"a":"w"}`},
		{name: "title", file: "Sales\n\na,b\n1,x\n2,y\n", events: two, messages: skips(3)},
		{name: "long title", file: "Sales\nof May\nin Rome\na,b\n1,x\n2,y\n", events: two, messages: skips(4)},
		{name: "title above text", file: "Staff\na,b\nx,y\nz,w\n", events: `{"a":"x","b":"y"} {"a":"z","b":"w"}`, messages: skips(2)},
		{name: "padded title", file: "Sales, May;;\n;;\na;b;c\n1;2;3\n4;5;6\n", events: wide, messages: skips(3)},
		{name: "title with a comma", file: "Sales, May\na,b,c\n1,2,3\n4,5,6\n", events: wide, messages: skips(2)},
		{name: "title as wide as the table", file: "Sales, May\n\na,b\n1,x\n2,y\n", events: two, messages: skips(3)},
		{name: "title above one column", file: "Rents\n\na\n1\n2\n", events: `{"a":1} {"a":2}`, messages: skips(3)},
		{name: "details", file: "Exported,2024-01-31\nRows,2\n\na,b\n1,x\n2,y\n", events: two, messages: skips(4)},
		{name: "padded details", file: "Source,shop,\n,,\na,b,c\n1,2,3\n4,5,6\n", events: wide, messages: skips(3)},
		{name: "details known by the fields", file: "Source,shop\nA,b\n1,x\n2,y\n", options: using("a"), events: two, messages: skips(2)},
		{name: "groups", file: "G,G,G\na,b,c\n1,2,3\n4,5,6\n", events: wide, messages: skips(2)},
		{name: "units", file: "a,b,c\nkg,m,s\n1,2,3\n4,5,6\n", events: wide, messages: says("warning 2…units")},
		{name: "signs as units", file: "a,b,c\n,$,-\n1,2,3\n4,5,6\n", events: wide, messages: says("warning 2…units")},
		{name: "not units", file: "a,b,c\nx,?,?\ny,1,2\nz,3,4\n", options: using("a"), events: `{"a":"x","b":"?","c":"?"} {"a":"y","b":1,"c":2} {"a":"z","b":3,"c":4}`},
		{name: "a field's name as a value", file: "k,v\np,1\nq,off\nr,2\n", options: using("q"), events: `{"k":"p","v":1} {"k":"q","v":"off"} {"k":"r","v":2}`},
		{name: "total", file: "a,b\n1,x\n2,y\nTotal,\n", events: two, messages: says("warning 4…total")},
		{name: "perhaps a total", file: "a,b\nx,1\nTotal,1\n", events: `{"a":"x","b":1} {"a":"Total","b":1}`, messages: says("warning 3…total")},
		{name: "joined files", file: "a,b\n1,x\n" + byteOrderMark + "a,b\n2,y\n", events: two, messages: says("warning 3…repeats")},
		{name: "no header", file: "1,x\n2,y\n", events: `{"1":2,"x":"y"}`, messages: says("warning 1…looks like data")},
		{name: "only a header", file: "oops\n", messages: says("warning 1…no rows")},
		{name: "index", file: ",a\n0,1\n1,2\n", events: `{"column_1":0,"a":1} {"column_1":1,"a":2}`},
		{name: "past the last name", file: "a,b,\n1,5,x\n", events: `{"a":1,"b":5,"column_3":"x"}`, messages: says("warning 1…column_3")},
		{name: "twins", file: "a,a,a_2\n1,2,3\n", events: `{"a":1,"a_3":2,"a_2":3}`, messages: says("warning 1…twice")},
		{name: "case", file: " RENT ,pm2.5,E\u0301,Other\n1,2,3,4\n", options: using("rent", "Rent", "PM2", "é"), events: `{"rent":1,"Rent":1,"PM2.5":2,"é":3,"Other":4}`},
		{name: "exact case wins", file: "A,a\n1,2\n", options: using("a"), events: `{"A":1,"a":2}`},
		{name: "wrong widths", file: "a,b\n1,x\n7\n8,9,0\n2,y,,\n", events: two, messages: says("3:…only 1", "4:…double quotes")},
		{name: "ragged", file: "a,b,c\n1,2\n1,2\n1,2\n1,2,3\n", events: `{"a":1,"b":2} {"a":1,"b":2} {"a":1,"b":2} {"a":1,"b":2,"c":3}`, messages: says("warning 2…fewer cells")},
		{name: "line breaks", file: "a,b\r\n1,\"x\r\n\r\ny\"\r\n2,z\r\n", events: `{"a":1,"b":"x\r\n\r\ny"} {"a":2,"b":"z"}`, lines: []int{2, 5}},
		{name: "unclosed quote", file: "a,b\n7,\"z\n1,\"x\"\n8,\"z\n2,y\n", events: two, lines: []int{3, 5}, messages: says("2:…quote", "4:…quote")},
		{name: "quotes that join rows", file: "a\tb\n1\t\"x\n2\t5\"\n3\tz\n", events: `{"a":1,"b":"x\n2\t5"} {"a":3,"b":"z"}`, messages: says("warning 2…lines 2 to 3")},
		{name: "stray quotes", file: "a,b\n1,5\" nail\n2,\"big\" room\n", events: `{"a":1,"b":"5\" nail"} {"a":2,"b":"\"big\" room"}`, messages: says("warning 3…quote")},
		{name: "long row", file: "a,b\n1,x\n7," + strings.Repeat("z", 2*event.MaxBytes) + "\r\n2,y\n", events: two, lines: []int{2, 4}, messages: says("3:…4 MiB")},
		{name: "long as json", file: "a,b\n1,x\n7," + strings.Repeat(`\`, event.MaxBytes/2) + "\n2,y\n", events: two, messages: says("3:…4 MiB")},
		{name: "wide row", file: "a,b\n1,x\n" + strings.Repeat(",", maxColumns) + "\n2,y\n", events: two, messages: says("3:…at most 65536")},
	}
}

func TestLayouts(t *testing.T) { check(t, layoutExamples()) }

// ofColumn makes an example of a table with semicolons and the one column a. The
// cells and their values are joined by |, and an empty value is left out.
func ofColumn(cells, values string, options Options, messages ...string) example {
	events := strings.Split(values, "|")
	for i, value := range events {
		if events[i] = `{"a":` + value + "}"; value == "" {
			events[i] = "{}"
		}
	}
	if values == "" {
		events = nil
	}
	file := "a;\n" + strings.ReplaceAll(cells, "|", ";\n") + ";\n"
	return example{name: fmt.Sprintf("%.40s", cells), file: file, options: options, events: strings.Join(events, " "), messages: messages}
}

func cellExamples() []example {
	var auto Options
	many := func(text string, n int) string { return strings.Repeat(text+"|", n) }
	return []example{
		ofColumn("1.50|1.225e+006|-0|18446744073709551615|+5|.5|-.5", "1.50|1.225e+006|-0|18446744073709551615|5|0.5|-0.5", auto),
		ofColumn(`007|-01|0|+4930123456|="0012"`, `"007"|"-01"|0|"+4930123456"|"0012"`, using("b")),
		ofColumn("1|NA|n/a|NaN|NULL|2", "1|||||2", auto),
		ofColumn("NA|EU|null|7", `"NA"|"EU"|"null"|7`, auto),
		ofColumn(many("NA", 1200)+"1", many("", 1200)+"1", auto),
		ofColumn("1,234|1,234.5|1,23,456|12,345,678", "1234|1234.5|123456|12345678", auto),
		ofColumn("1.234|1,234|1.234,5|1 234,5|1\u202f234|0,125|1,5E+3", "1234|1.234|1234.5|1234.5|1234|0.125|1.5E+3", auto),
		ofColumn("$1'234.50|-$5|$-5|5-|−5|１２", "1234.50|-5|-5|-5|-5|12", auto),
		ofColumn("($5.50)|€2|3 EUR", "-5.50|2|3", auto, "warning 2…negative", "warning 3…$ and in €"),
		ofColumn("1.5|2.5|3,5", "1.5|2.5|3.5", auto, "warning 4…--decimal"),
		ofColumn("01,5|-00,25|10,5|$05|007", `"01.5"|"-00.25"|10.5|"05"|"007"`, auto),
		ofColumn("01,5|1,234", `"01.5"|1.234`, auto),
		ofColumn("7|555 123 456|555 123 457", "7|555123456|555123457", Options{TextFields: []string{"a"}}, "warning 3…only that spelling"),
		ofColumn("2024-01-30|31/01/2024", `"2024-01-30"|"2024-01-31"`, Options{TextFields: []string{"a"}}, "warning 3…only that spelling"),
		ofColumn("1,234|2", "2", auto, "2:…--decimal comma"),
		ofColumn("1,234|2", `"1,234"|2`, using("b"), "warning 2…--decimal"),
		ofColumn("1.234|2.345", "1.234|2.345", auto, "warning 2…--decimal"),
		ofColumn("1,234|1.234", "1.234|1234", Options{Decimal: DecimalComma}),
		ofColumn("1,234|1.234", "1234|1.234", Options{Decimal: DecimalPoint}),
		ofColumn(many("1,234", 3000)+"1,5", many("1.234", 3000)+"1.5", auto),
		ofColumn(many("1", 3000)+"1.234|1,5", many("1", 3000)+"1234|1.5", auto),
		ofColumn("1,5|-|-|-|2,5", `1.5|"-"|"-"|"-"|2.5`, auto, "warning 3…not a number"),
		ofColumn("1,2|3|1,2,3", `"1,2"|3|"1,2,3"`, auto, "warning 2…as text"),
		ofColumn("192.168.100.200|10.100.100.100|1.2.24|CAD100|0x10|12%", `"192.168.100.200"|"10.100.100.100"|"1.2.24"|"CAD100"|"0x10"|"12%"`, auto),
		ofColumn("x|a\\b\x01\tc|true", `"x"|"a\\b\u0001\tc"|"true"`, auto),
		ofColumn("20141013T000000|2024-01-31 10:00|2024/1/31|2024-01-31 9:05:07.25 UTC", `"20141013T000000"|"2024-01-31 10:00"|"2024-01-31"|"2024-01-31T09:05:07.25Z"`, auto),
		ofColumn("03/04/2024|31/1/2024 12:05 AM|1-2-2024, 12:05 pm", `"2024-04-03"|"2024-01-31T00:05:00"|"2024-02-01T12:05:00"`, auto),
		ofColumn("3/4/2024|1/31/2024", `"2024-03-04"|"2024-01-31"`, auto),
		ofColumn("31 Jan 2024|January 31st, 2024|31. März 2024|2024年1月31日|3 de mayo de 2024", `"2024-01-31"|"2024-01-31"|"2024-03-31"|"2024-01-31"|"2024-05-03"`, auto),
		ofColumn("Wed, 31 Jan 2024 10:00:00 -0530|10/Oct/2000:13:55:36 +01:00", `"2024-01-31T10:00:00-05:30"|"2000-10-10T13:55:36+01:00"`, auto),
		ofColumn("31-Jan-68|31/1/69", `"2068-01-31"|"1969-01-31"`, auto, "warning 2…two digits"),
		ofColumn("03/04/2024|04/04/2024", `"2024-04-04"`, auto, "2:…--date-order"),
		ofColumn("03/04/2024", `"03/04/2024"`, using("b"), "warning 2…--date-order"),
		ofColumn("03.04.2024", `"2024-04-03"`, auto, "warning 2…--date-order"),
		ofColumn("13/01/2024|01/13/2024|03/04/2024", `"2024-01-13"|"2024-01-13"`, auto, "4:…--date-order"),
		ofColumn("03/04/2024|13/04/2024", `"2024-03-04"`, Options{DateOrder: MonthFirst}, "3:…another order"),
		ofColumn("29/02/2024|28/02/2023|29/02/2023", `"2024-02-29"|"2023-02-28"|"29/02/2023"`, auto, "warning 4…not a date"),
		ofColumn(many("01/03/2024", 3000)+"13/03/2024", many(`"2024-03-01"`, 3000)+`"2024-03-13"`, auto),
		ofColumn("45322|45322,5", `"2024-01-31"|"2024-01-31T12:00:00"`, Options{DateFields: []string{"a"}}, "warning 2…count of days"),
		ofColumn("45322|1706659200", "45322|1706659200", Options{DateFields: []string{"a"}}),
		{name: "thousands between commas", file: "a,b\n\"1,234\",1.234\n", events: `{"a":1234,"b":1.234}`, messages: says("warning 2…--decimal")},
		{name: "marks of other columns", file: "a;b;c\n1.234;2,5;1.2e+06\n", events: `{"a":1234,"b":2.5,"c":1.2e+06}`, messages: says("warning 2…--decimal")},
		{name: "other columns disagree", file: "a;b;c\n1.234;2,5;2.5\n", messages: says("2:…--decimal")},
		{name: "order of other columns", file: "a,b\n3/4/2024,1/31/2024\n", events: `{"a":"2024-03-04","b":"2024-01-31"}`, messages: says("warning 2…--date-order")},
	}
}

func TestCells(t *testing.T) { check(t, cellExamples()) }

func TestRowsAgreeWithEncodingCSV(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	pieces := []string{"a", "é", ",", ";", "|", "\t", `"`, "\n", `\`, " ", "1", "{"}
	for range 1000 {
		var file bytes.Buffer
		writer := csv.NewWriter(&file)
		writer.Comma = rune(",;|\t"[random.IntN(4)])
		header := []string{"id", "one", "two"}
		rows := [][]string{header}
		var want []map[string]string
		for range 1 + random.IntN(6) {
			row, object := make([]string, len(header)), map[string]string{}
			for i, name := range header {
				for range random.IntN(5) {
					row[i] += pieces[random.IntN(len(pieces))]
				}
				if row[i] != "" || i == 0 {
					row[i] += "z"
					object[name] = strings.TrimLeft(row[i], " \t")
				}
			}
			rows, want = append(rows, row), append(want, object)
		}
		if err := writer.WriteAll(rows); err != nil {
			t.Fatal(err)
		}
		result := readAll(bytes.NewReader(file.Bytes()), Options{})
		// By chance a cell's lines may look like rows, which rightly gets a warning.
		others := slices.DeleteFunc(result.Messages, func(message string) bool { return strings.Contains(message, "look like rows") })
		var got []map[string]string
		if err := json.Unmarshal([]byte("["+strings.Join(result.Events, ",")+"]"), &got); err != nil || !cmp.Equal(got, want) || len(others) > 0 {
			t.Fatalf("%q: %v %q\n%s", file.String(), err, others, cmp.Diff(want, got))
		}
	}
}

func TestLocalNumbersKeepTheirValue(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for range 20_000 {
		whole, fraction := fmt.Sprint(random.Int64N(1<<random.IntN(50))), "0257"[:random.IntN(5)]
		marks := [][2]string{{".", ","}, {",", "."}, {",", " "}, {".", "'"}, {",", ""}}[random.IntN(5)]
		text, want := whole, whole
		for at := len(whole) - 3; at > 0; at -= 3 {
			text = text[:at] + marks[1] + text[at:]
		}
		if fraction != "" {
			text, want = text+marks[0]+fraction, want+"."+fraction
		}
		mark := decimalOf(marks[0][0])
		number, ok := parseLocalNumber([]byte(text))
		if got := number.appendJSON(nil, mark); !ok || string(got) != want || number.evidence != DecimalAuto && number.evidence != mark {
			t.Fatalf("%s: got %s, %v, evidence %d", text, got, ok, number.evidence)
		}
	}
}

func FuzzCell(f *testing.F) {
	for _, seed := range []string{"-1.5e3", "($1,234.50)", "1 234,5 €", "Wed, 31 Jan 2024 10:00:00.5 +0100", "3/4/24 1 pm"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		if len(text) == 0 {
			return
		}
		isNumber := json.Valid(text) && (text[0] == '-' || isDigit(text[0])) && isDigit(text[len(text)-1])
		if isNumber != (shapeOf(text) != notPlain) {
			t.Fatalf("%q has shape %d", text, shapeOf(text))
		}
		if number, ok := parseLocalNumber(text); ok && !number.code {
			if got := number.appendJSON(nil, DecimalPoint); !json.Valid(got) || isNumber && !bytes.Equal(got, text) {
				t.Fatalf("%q became %q", text, got)
			}
		}
		if date, ok := parseLocalDate(text); ok {
			if _, err := isoTime(date.appendISO(nil, DayFirst)); err != nil {
				t.Fatalf("%q became %q", text, date.appendISO(nil, DayFirst))
			}
		}
	})
}
