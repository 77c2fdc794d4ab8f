package api

import (
	"fmt"
	"net/http"
	"reflect"
	"strconv"
	"strings"

	"github.com/danielgtaylor/huma/v2"
)

// Schema describes any JSON object.
func (Object) Schema(huma.Registry) *huma.Schema {
	return &huma.Schema{Type: huma.TypeObject, AdditionalProperties: true}
}

const streamDescription = "Server-sent events. One without a name has a Notification as its data. " +
	"gap says that notifications are lost, warning has a Remark on a watch's query, and problem has a Problem and ends the stream."

// describe returns the OpenAPI document. Huma derives its schemas from the types of the bodies.
func describe(routes []route, version string) *huma.OpenAPI {
	schemas := huma.NewMapRegistry("#/components/schemas/", huma.DefaultSchemaNamer)
	document := &huma.OpenAPI{
		OpenAPI: "3.1.0",
		Info: &huma.Info{
			Title: "hark", Version: version, License: &huma.License{Name: "Apache-2.0", Identifier: "Apache-2.0"},
			Description: "Saved searches on a stream of events. A server without tokens asks for none. " +
				"A body is read by its content, whatever its Content-Type, except for CloudEvents, and may be gzipped. " +
				"An unknown key in a request is refused. Later releases may add keys and values to answers.",
		},
		Components: &huma.Components{Schemas: schemas, SecuritySchemes: map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}},
	}
	for _, r := range routes {
		document.AddOperation(r.operation(schemas))
	}
	for _, schema := range schemas.Map() {
		if schema.AdditionalProperties == false {
			schema.AdditionalProperties = nil // A client made from this must take the fields of later releases.
		}
		for _, property := range schema.Properties {
			property.Nullable = false // An empty list is written as one.
		}
	}
	return document
}

func serveOpenAPI(c *call) error {
	data, err := c.document()
	if err != nil {
		return err
	}
	return c.send(http.StatusOK, typeJSON, data)
}

func (r *route) operation(schemas huma.Registry) *huma.Operation {
	group, _, _ := strings.Cut(strings.TrimPrefix(r.path, "/v1/"), "/")
	if group == "" {
		group = "server"
	}
	operation := &huma.Operation{
		Method: r.method, Path: r.path, OperationID: r.name, Summary: r.summary, Tags: []string{group},
		Responses: map[string]*huma.Response{"default": {
			Description: "A problem, by RFC 9457.", Content: content{typeProblem: Problem{}}.describe(schemas),
			Headers: map[string]*huma.Param{"Retry-After": {Description: "With 429 and 503: the seconds to wait.", Schema: &huma.Schema{Type: huma.TypeInteger}}},
		}},
	}
	if r.access != anyone {
		operation.Security = []map[string][]string{{"token": {}}}
		operation.Description = fmt.Sprintf("Role: %s.", r.access)
	}
	for segment := range strings.SplitSeq(r.path, "/") {
		if name, isWildcard := strings.CutPrefix(segment, "{"); isWildcard {
			operation.Parameters = append(operation.Parameters, parameter{name: strings.TrimSuffix(name, "}"), kind: "string", required: true}.describe("path"))
		}
	}
	for _, p := range r.parameters {
		operation.Parameters = append(operation.Parameters, p.describe("query"))
	}
	for _, p := range r.headers {
		operation.Parameters = append(operation.Parameters, p.describe("header"))
	}
	if r.takes != nil {
		operation.RequestBody = &huma.RequestBody{Description: fmt.Sprintf("At most %d MiB.", r.maxBody>>20), Required: true, Content: r.takes.describe(schemas)}
	}
	operation.Responses[strconv.Itoa(r.status)] = &huma.Response{Description: http.StatusText(r.status), Content: r.gives.describe(schemas)}
	return operation
}

func (p parameter) describe(in string) *huma.Param {
	schema := &huma.Schema{Type: p.kind}
	if p.kind == huma.TypeInteger {
		schema.Minimum = new(float64(p.least))
	}
	if p.most > 0 {
		schema.Maximum = new(float64(p.most))
	}
	return &huma.Param{Name: p.name, In: in, Description: p.description, Required: p.required, Schema: schema}
}

func (c content) describe(schemas huma.Registry) map[string]*huma.MediaType {
	described := make(map[string]*huma.MediaType)
	for mediaType, example := range c {
		schema := schemas.Schema(reflect.TypeOf(example), true, "")
		if schema.Nullable = false; mediaType == typeStream {
			schema.Description = streamDescription
		}
		described[mediaType] = &huma.MediaType{Schema: schema}
	}
	return described
}
