package mail

import (
	"bytes"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"
)

// The limits of what a mail shows of one event.
const (
	maxFields       = 12
	maxFieldsRead   = 500
	maxNameRunes    = 60
	maxValueRunes   = 160
	maxSummaryRunes = 400
	maxURLBytes     = 2000
)

// A Description makes any JSON event readable.
type Description struct {
	// Title, URL and Summary are from fields with such names, or "". The URL is http or https.
	Title, URL, Summary string
	// Fields are the first of the others, and MoreFields says that some are left out.
	Fields     []Field
	MoreFields bool

	all []Field
}

// A Field is a value as text, with its path. A list of plain values is one field.
type Field struct{ Name, Value string }

// Field returns the value at a path such as address.city, or "".
func (d Description) Field(path string) string {
	for _, f := range d.all {
		if f.Name == path {
			return oneLine(f.Value, maxURLBytes)
		}
	}
	return ""
}

func describe(data []byte) Description {
	d := Description{all: flatten(data)}
	rest := slices.Clone(d.all)
	// pick takes the first usable field by the order of the names. GeoJSON and CloudEvents keep theirs one level down.
	pick := func(usable func(string) string, names ...string) string {
		for _, envelope := range []string{"data.", "properties.", ""} {
			for _, name := range names {
				at := slices.IndexFunc(rest, func(f Field) bool { return strings.EqualFold(f.Name, envelope+name) && usable(f.Value) != "" })
				if at >= 0 {
					value := usable(rest[at].Value)
					rest = slices.Delete(rest, at, at+1)
					return value
				}
			}
		}
		return ""
	}
	d.Title = pick(func(text string) string { return oneLine(text, maxValueRunes) }, "title", "headline", "name", "subject")
	d.URL = pick(webLink, "html_url", "url", "link", "permalink", "href")
	d.Summary = pick(func(text string) string { return oneLine(text, maxSummaryRunes) }, "summary", "description", "message", "text", "body")
	d.MoreFields = len(rest) > maxFields
	for _, f := range rest[:min(len(rest), maxFields)] {
		d.Fields = append(d.Fields, Field{oneLine(f.Name, maxNameRunes), oneLine(f.Value, maxValueRunes)})
	}
	return d
}

// flatten returns an event's values in their order, without nulls and empty texts.
func flatten(data []byte) (fields []Field) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	// paths has one for each open object or list, and path is that of the next value.
	var paths []string
	var path string
	for len(fields) < maxFieldsRead {
		within, count := decoder.StackIndex(decoder.StackDepth())
		token, err := decoder.ReadToken()
		if err != nil {
			break
		}
		if within == '[' {
			path = paths[len(paths)-1]
		}
		switch kind, last := token.Kind(), len(fields)-1; {
		case kind == '{' || kind == '[':
			paths = append(paths, path)
		case kind == '}' || kind == ']':
			paths = paths[:len(paths)-1]
		case within == '{' && count%2 == 0:
			path = strings.TrimPrefix(paths[len(paths)-1]+"."+token.String(), ".")
			path = path[:min(len(path), maxURLBytes)]
		case kind == 'n' || token.String() == "":
		case within != '[' || last < 0 || fields[last].Name != path:
			fields = append(fields, Field{path, token.String()})
		case len(fields[last].Value) <= maxURLBytes:
			fields[last].Value += ", " + token.String()
		}
	}
	return fields
}

// webLink returns a text that is a plain http or https URL, and otherwise "".
func webLink(text string) string {
	parsed, err := url.Parse(text)
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Hostname() == "" || parsed.User != nil || oneLine(text, maxURLBytes) != text || len(text) > maxURLBytes {
		return ""
	}
	return strings.ReplaceAll(text, " ", "%20")
}

// oneLine makes one space of each run of spaces, line breaks and controls, and cuts what is too long.
func oneLine(text string, mostRunes int) string {
	var line strings.Builder
	runes, spaced := 0, false
	for _, r := range text {
		if unicode.IsSpace(r) || unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			spaced = runes > 0
			continue
		}
		if runes >= mostRunes {
			return line.String() + "…"
		}
		if spaced {
			line.WriteByte(' ')
			runes, spaced = runes+1, false
		}
		line.WriteRune(r)
		runes++
	}
	return line.String()
}
