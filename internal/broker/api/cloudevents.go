package api

import (
	"bytes"
	"encoding/base64"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/hark/hark/internal/input"
)

// A CloudEvent is stored in its JSON format, whichever mode it came in, so
// that one query serves all: type = 'listed' AND data.rent <= 1000.
const (
	typeCloudEvents     = "application/cloudevents"
	typeCloudEvent      = typeCloudEvents + "+json"
	typeCloudEventBatch = typeCloudEvents + "-batch+json"
)

// readStructured reads the structured and the batched mode.
func (c *call) readStructured(b *batch, body []byte) error {
	if mediaType := mediaTypeOf(c.request.Header.Get("Content-Type")); mediaType != typeCloudEvent && mediaType != typeCloudEventBatch {
		return refuse(http.StatusUnsupportedMediaType, "CloudEvents come as %s, as %s, or in binary mode", typeCloudEvent, typeCloudEventBatch)
	}
	if err := c.readRecords(b, body, input.Options{Format: input.JSON, Complete: true}); err != nil {
		return err
	}
	for i, e := range b.events {
		if problem := checkEnvelope(e.Data); problem != nil {
			return problem.onLine(b.lines[i])
		}
	}
	return nil
}

func checkEnvelope(data []byte) *Problem {
	var envelope struct {
		Version string `json:"specversion"`
		ID      string `json:"id"`
		Source  string `json:"source"`
		Type    string `json:"type"`
	}
	switch err := json.Unmarshal(data, &envelope, asSpelled); {
	case err != nil:
		return jsonProblem(err)
	case envelope.Version != "1.0":
		return invalid("the specversion of a CloudEvent must be 1.0, not %.40q", envelope.Version)
	case envelope.ID == "" || envelope.Source == "" || envelope.Type == "":
		return invalid("a CloudEvent needs an id, a source and a type")
	}
	return nil
}

// readBinary leaves a zipped file as it is, since any bytes may be a CloudEvent's data.
func (c *call) readBinary(b *batch) error {
	body, err := c.readDecoded()
	if err != nil {
		return err
	}
	envelope, err := envelopeOf(c.request.Header, body)
	b.add(envelope, 1)
	return err
}

// envelopeOf turns the binary mode into the structured one.
func envelopeOf(header http.Header, body []byte) ([]byte, error) {
	envelope := make(map[string]any)
	for key, values := range header {
		name, isAttribute := strings.CutPrefix(strings.ToLower(key), "ce-")
		if !isAttribute {
			continue
		}
		if name == "" || name == "data" || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789") != "" || len(values) > 1 {
			return nil, invalid("the header %.60q must come once, and name an attribute in letters and digits", key)
		}
		text := attributeOf(values[0])
		if !utf8.ValidString(text) {
			return nil, invalid("the header %.60q is not UTF-8", key)
		}
		envelope[name] = text
	}
	contentType := header.Get("Content-Type")
	mediaType := mediaTypeOf(contentType)
	saysJSON := strings.HasSuffix(mediaType, "/json") || strings.HasSuffix(mediaType, "+json")
	isJSON := utf8.Valid(body) && jsontext.Value(body).IsValid(jsontext.AllowDuplicateNames(true))
	switch {
	case len(body) == 0:
	case isJSON && mediaType == "application/x-www-form-urlencoded": // As curl sends it by default.
		envelope["data"], contentType = Object(body), typeJSON
	case isJSON && (saysJSON || mediaType == ""):
		envelope["data"] = Object(body)
	case saysJSON:
		return nil, invalid("the body is not JSON, as its Content-Type says it is")
	case utf8.Valid(body) && !bytes.Contains(body, []byte{0}) && (strings.HasPrefix(mediaType, "text/") || strings.HasSuffix(mediaType, "xml")):
		envelope["data"] = string(body)
	default:
		envelope["data_base64"] = base64.StdEncoding.EncodeToString(body)
	}
	if contentType != "" {
		envelope["datacontenttype"] = contentType
	}
	// The same request must give the same bytes, for its idempotency key.
	data, err := json.Marshal(envelope, asSpelled, json.Deterministic(true))
	if err != nil {
		return nil, jsonProblem(err)
	}
	if problem := checkEnvelope(data); problem != nil {
		return nil, problem
	}
	return data, nil
}

// attributeOf undoes a header's quotes and percent-encoding, where the sender has used them.
func attributeOf(header string) string {
	if unquoted, err := strconv.Unquote(header); err == nil && header[0] == '"' {
		header = unquoted
	}
	if decoded, err := url.PathUnescape(header); err == nil {
		return decoded
	}
	return header
}
