package promises

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/hark/hark/internal/testkit"
)

func TestOpenAPI(t *testing.T) {
	t.Parallel()
	r := newRig(t, t.TempDir())
	r.start()
	document := r.ask(request{Do: "GET /openapi.json"}).(map[string]any)
	document["info"].(map[string]any)["version"] = "any"
	holdTo(t, "openapi.json", string(testkit.Must(json.MarshalIndent(document, "", " "))(t))+"\n", brokenRoutes)
}

// A node is an object of an OpenAPI document.
type node = map[string]any

func child(n node, path ...string) node {
	for _, key := range path {
		n, _ = n[key].(node)
	}
	return n
}

func items(n node, key string) []any {
	list, _ := n[key].([]any)
	return list
}

// A comparison walks all that the promised document has, beside the current one.
type comparison struct {
	promised, current node
	breaks            []string
	// seen has the pairs of named schemas that were compared, with their direction.
	seen map[string]bool
}

func brokenRoutes(promised, current string) ([]string, error) {
	c := &comparison{seen: make(map[string]bool)}
	if err := json.Unmarshal([]byte(promised), &c.promised); err != nil {
		return nil, err
	}
	if err := json.Unmarshal([]byte(current), &c.current); err != nil {
		return nil, err
	}
	c.each("", child(c.promised, "paths"), child(c.current, "paths"), func(at string, was, is node) { c.each(at, was, is, c.operation) })
	// Generated clients name their types after these.
	c.each("schema", child(c.promised, "components", "schemas"), child(c.current, "components", "schemas"), func(string, node, node) {})
	return c.breaks, nil
}

func (c *comparison) report(at, format string, values ...any) {
	c.breaks = append(c.breaks, strings.TrimSpace(at)+": "+fmt.Sprintf(format, values...))
}

// each compares the members of two objects. One that has gone is a break.
func (c *comparison) each(at string, was, is node, compare func(at string, was, is node)) {
	for _, key := range slices.Sorted(maps.Keys(was)) {
		if _, found := is[key]; found {
			compare(at+" "+key, child(was, key), child(is, key))
		} else {
			c.report(at+" "+key, "is gone")
		}
	}
}

func (c *comparison) same(at string, was, is node, keys ...string) {
	for _, key := range keys {
		if before, now := fmt.Sprint(was[key]), fmt.Sprint(is[key]); before != now {
			c.report(at, "%s was %s, and is %s", key, before, now)
		}
	}
}

// These are facts that the document has only as prose.
var (
	roleText = regexp.MustCompile(`Role: ([^.]+)\.`)
	sizeText = regexp.MustCompile(`At most (\d+) MiB`)
)

func stated(n node, text *regexp.Regexp) string {
	description, _ := n["description"].(string)
	if found := text.FindStringSubmatch(description); found != nil {
		return found[1]
	}
	return ""
}

func (c *comparison) operation(at string, was, is node) {
	c.same(at, was, is, "operationId", "security")
	if before, now := stated(was, roleText), stated(is, roleText); before != now {
		c.report(at, "the role was %s, and is %s", before, now)
	}
	promised, current := parameters(was), parameters(is)
	c.each(at, promised, current, func(at string, was, is node) { c.schema(at, child(was, "schema"), child(is, "schema"), true) })
	for _, name := range slices.Sorted(maps.Keys(current)) {
		c.notDemanded(at+" "+name, child(promised, name), child(current, name))
	}
	promised, current = child(was, "requestBody"), child(is, "requestBody")
	c.notDemanded(at+" body", promised, current)
	c.content(at+" body", promised, current, true)
	before, _ := strconv.Atoi(stated(promised, sizeText))
	if now, err := strconv.Atoi(stated(current, sizeText)); err == nil && now < before {
		c.report(at+" body", "is narrowed from %d MiB to %d", before, now)
	}
	c.each(at, child(was, "responses"), child(is, "responses"), func(at string, was, is node) {
		c.content(at, was, is, false)
		c.each(at, child(was, "headers"), child(is, "headers"), func(at string, was, is node) { c.schema(at, child(was, "schema"), child(is, "schema"), false) })
	})
}

func parameters(operation node) node {
	byName := make(node)
	for _, p := range items(operation, "parameters") {
		byName[fmt.Sprint(p.(node)["in"], " ", p.(node)["name"])] = p
	}
	return byName
}

func (c *comparison) notDemanded(at string, was, is node) {
	if is["required"] == true && was["required"] != true {
		c.report(at, "is newly required")
	}
}

func (c *comparison) content(at string, was, is node, isRequest bool) {
	c.each(at, child(was, "content"), child(is, "content"), func(at string, was, is node) { c.schema(at, child(was, "schema"), child(is, "schema"), isRequest) })
}

func resolve(document, schema node) node {
	if reference, ok := schema["$ref"].(string); ok {
		return child(document, strings.Split(reference, "/")[1:]...)
	}
	return schema
}

// schema lets a request come to accept more, and a response come to hold more.
func (c *comparison) schema(at string, was, is node, isRequest bool) {
	if was["$ref"] != nil {
		pair := fmt.Sprint(was["$ref"], is["$ref"], isRequest)
		if c.seen[pair] {
			return
		}
		c.seen[pair] = true
	}
	was, is = resolve(c.promised, was), resolve(c.current, is)
	c.same(at, was, is, "type", "format", "default", "pattern", "oneOf", "anyOf", "allOf", "not")
	c.each(at, child(was, "properties"), child(is, "properties"), func(at string, was, is node) { c.schema(at, was, is, isRequest) })
	for _, key := range []string{"items", "additionalProperties"} {
		if child(was, key) != nil {
			c.schema(at+" "+key, child(was, key), child(is, key), isRequest)
		}
	}
	if !isRequest || is["enum"] != nil {
		c.within(at, items(was, "enum"), items(is, "enum"), "the value %v is gone")
	}
	if !isRequest {
		c.within(at, items(was, "required"), items(is, "required"), "%v may now be left out")
		return
	}
	c.within(at, items(is, "required"), items(was, "required"), "%v is newly required")
	if is["enum"] != nil && was["enum"] == nil || is["additionalProperties"] == false && was["additionalProperties"] != false {
		c.report(at, "is narrowed to a list")
	}
	c.limits(at, was, is, -1, "maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties")
	c.limits(at, was, is, +1, "minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties")
}

func (c *comparison) within(at string, some, all []any, complaint string) {
	for _, value := range some {
		if !slices.Contains(all, value) {
			c.report(at, complaint, value)
		}
	}
}

// limits reports those that are new, or have moved in the narrowing direction.
func (c *comparison) limits(at string, was, is node, narrowing float64, keys ...string) {
	for _, key := range keys {
		before, had := was[key].(float64)
		if now, has := is[key].(float64); has && (!had || (now-before)*narrowing > 0) {
			c.report(at, "%s is narrowed to %v", key, now)
		}
	}
}

func TestBreaksOfRoutesAreSeen(t *testing.T) {
	const original = `{"paths": {"/things": {"put": {"operationId": "putThing", "description": "Role: subscriber.",
		"parameters": [{"in": "query", "name": "limit", "schema": {"type": "integer", "minimum": 1, "maximum": 100}}],
		"requestBody": {"description": "At most 8 MiB.", "content": {"text/csv": {}, "application/json": {"schema": {"$ref": "#/components/schemas/Asked"}}}},
		"responses": {"200": {"headers": {"Retry-After": {}}, "content": {"application/json": {"schema": {"$ref": "#/components/schemas/Thing"}}}}}}}},
	"components": {"schemas": {"Spare": {},
		"Asked": {"required": ["query"], "properties": {"query": {"type": "string"}, "role": {"enum": ["a", "b"]}}},
		"Thing": {"required": ["id"], "properties": {"id": {"type": "integer"}, "state": {"enum": ["on", "off"]},
			"parts": {"items": {"$ref": "#/components/schemas/Thing"}}, "sizes": {"items": {"type": "number"}}}}}}}`
	tryChanges(t, original, strings.Clone, brokenRoutes, []change{
		{`"paths": {`, `"paths": {"/more": {"get": {"parameters": [{"in": "path", "name": "id", "required": true}]}}, `, ""},
		{`"parameters": [`, `"parameters": [{"in": "query", "name": "wait"}, `, ""},
		{`"maximum": 100`, `"maximum": 200`, ""},
		{`"minimum": 1, `, ``, ""},
		{`8 MiB`, `16 MiB`, ""},
		{`["query"]`, `[]`, ""},
		{`"role": {`, `"extra": {"required": ["part"]}, "role": {`, ""},
		{`["id"], "properties": {`, `["id", "name"], "properties": {"name": {}, `, ""},
		{`"on", `, `"on", "dim", `, ""},
		{`"enum": ["a", "b"]`, ``, ""},
		{`"/things"`, `"/items"`, "/things: is gone"},
		{`"put"`, `"post"`, "/things put: is gone"},
		{`"putThing"`, `"saveThing"`, "operationId was"},
		{`subscriber`, `admin`, "the role was"},
		{`"operationId"`, `"security": [{"token": []}], "operationId"`, "security was"},
		{`"limit"`, `"most"`, "query limit: is gone"},
		{`"limit", `, `"limit", "required": true, `, "limit: is newly required"},
		{`"parameters": [`, `"parameters": [{"in": "query", "name": "wait", "required": true}, `, "wait: is newly required"},
		{`"maximum": 100`, `"maximum": 99`, "maximum is narrowed"},
		{`"minimum": 1`, `"minimum": 2`, "minimum is narrowed"},
		{`"string"`, `"string", "maxLength": 9`, "maxLength is narrowed"},
		{`"string"`, `"string", "enum": ["x"]`, "narrowed to a list"},
		{`8 MiB`, `4 MiB`, "narrowed from 8"},
		{`"requestBody": {`, `"requestBody": {"required": true, `, "body: is newly required"},
		{`"text/csv": {}, `, ``, "text/csv: is gone"},
		{`["query"]`, `["query", "role"]`, "role is newly required"},
		{`"role": {`, `"rank": {`, "role: is gone"},
		{`"a", `, ``, "the value a is gone"},
		{`"200"`, `"201"`, "200: is gone"},
		{`"Retry-After": {}`, ``, "Retry-After: is gone"},
		{`"state"`, `"status"`, "state: is gone"},
		{`["id"]`, `[]`, "id may now be left out"},
		{`"id": {"type": "integer"`, `"id": {"type": "string"`, "id: type was integer"},
		{`"number"`, `"string"`, "sizes items: type was number"},
		{`"on", `, ``, "the value on is gone"},
		{`"Spare": {},`, ``, "schema Spare: is gone"},
	})
}
