package api

import (
	"crypto/aes"
	"crypto/cipher"
	"encoding/base64"
	"encoding/binary"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// A browser's EventSource cannot send a header, and a token in a URL would end up in logs.
// A ticket is the token, sealed with a key of the broker, and good for one URL for a while.
const ticketLife = time.Hour

// A TicketRequest names the stream that a ticket is for.
type TicketRequest struct {
	URL string `json:"url" doc:"The path and query of a feed or a watch." example:"/v1/channels/cheap/notifications"`
}

// A Ticket is a URL that needs no token.
type Ticket struct {
	URL     string    `json:"url" doc:"The same path and query, with the ticket."`
	Expires time.Time `json:"expires" doc:"A stream that is open by then goes on."`
}

func newTicketSeal(key []byte) cipher.AEAD {
	// Neither call fails with a key of this size.
	block, _ := aes.NewCipher(key)
	seal, _ := cipher.NewGCMWithRandomNonce(block)
	return seal
}

// ticketScope is the part of a URL that a ticket is bound to: all but the place in the feed.
func ticketScope(target *url.URL) []byte {
	query := target.Query()
	query.Del("ticket")
	query.Del("after")
	return []byte(url.PathEscape(target.Path) + "?" + query.Encode())
}

func createTicket(c *call) error {
	request, err := readJSON[TicketRequest](c)
	if err != nil {
		return err
	}
	target, err := url.ParseRequestURI(request.URL)
	if err != nil || target.Host != "" ||
		target.Path != "/v1/watch" && (!strings.HasPrefix(target.Path, "/v1/channels/") || !strings.HasSuffix(target.Path, "/notifications")) {
		return invalid(`"url" is the path and query of a feed or a watch, such as /v1/channels/cheap/notifications`)
	}
	query, err := url.ParseQuery(target.RawQuery)
	if err != nil {
		return invalid(`the query of "url" cannot be read: %v`, err)
	}
	expires := time.Now().Add(ticketLife).Truncate(time.Second).UTC()
	query.Set("ticket", sealTicket(c.tickets, target, c.bearer(), expires))
	target.RawQuery = query.Encode()
	return c.answer(Ticket{target.String(), expires})
}

func sealTicket(seal cipher.AEAD, target *url.URL, secret string, expires time.Time) string {
	content := append(binary.BigEndian.AppendUint64(nil, uint64(expires.Unix())), secret...)
	return base64.RawURLEncoding.EncodeToString(seal.Seal(nil, nil, content, ticketScope(target)))
}

func openTicket(seal cipher.AEAD, target *url.URL, ticket string, now time.Time) (secret string, valid bool) {
	content, err := base64.RawURLEncoding.DecodeString(ticket)
	if err == nil {
		content, err = seal.Open(nil, nil, content, ticketScope(target))
	}
	if err != nil || now.Unix() > int64(binary.BigEndian.Uint64(content)) {
		return "", false
	}
	return string(content[8:]), true
}

func (c *call) redeemTicket() (string, error) {
	secret, valid := openTicket(c.tickets, c.request.URL, c.query.Get("ticket"), time.Now())
	if !valid {
		return "", refuse(http.StatusUnauthorized, "the ticket has expired, or is for another URL")
	}
	return secret, nil
}
