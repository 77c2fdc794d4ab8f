package inbox

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"io"
	"mime"
	"mime/multipart"
	"mime/quotedprintable"
	"net/mail"
	"net/textproto"
	"strings"
	"time"
)

const maxPartDepth = 4

// A Mail is one that has come.
type Mail struct {
	// ID cannot be guessed.
	ID      string    `json:"id"`
	Time    time.Time `json:"time"`
	From    string    `json:"from"`
	To      string    `json:"to"`
	Subject string    `json:"subject"`
	// HTML is nil if no part is. Source is the mail as it came.
	HTML, Source []byte `json:"-"`
}

func parse(source []byte) (Mail, error) {
	message, err := mail.ReadMessage(bytes.NewReader(source))
	if err != nil {
		return Mail{}, err
	}
	header := func(name string) string {
		decoded, _ := new(mime.WordDecoder).DecodeHeader(message.Header.Get(name))
		return cmp.Or(decoded, message.Header.Get(name))
	}
	addresses := func(name string) string {
		list, err := message.Header.AddressList(name)
		if err != nil || len(list) != 1 {
			return header(name)
		} else if list[0].Name == "" {
			return list[0].Address
		}
		return list[0].Name + " <" + list[0].Address + ">"
	}
	html, err := findHTML(textproto.MIMEHeader(message.Header), message.Body, 0)
	return Mail{From: addresses("From"), To: addresses("To"), Subject: header("Subject"), HTML: html, Source: source}, err
}

func findHTML(header textproto.MIMEHeader, body io.Reader, depth int) ([]byte, error) {
	mediaType, parameters, _ := mime.ParseMediaType(header.Get("Content-Type")) // Without one it is plain text.
	if mediaType == "text/html" {
		switch strings.ToLower(header.Get("Content-Transfer-Encoding")) {
		case "quoted-printable":
			body = quotedprintable.NewReader(body)
		case "base64":
			body = base64.NewDecoder(base64.StdEncoding, body)
		}
		return io.ReadAll(body)
	}
	if !strings.HasPrefix(mediaType, "multipart/") || depth == maxPartDepth {
		return nil, nil
	}
	for parts := multipart.NewReader(body, parameters["boundary"]); ; {
		part, err := parts.NextRawPart()
		if errors.Is(err, io.EOF) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		if html, err := findHTML(part.Header, part, depth+1); html != nil || err != nil {
			return html, err
		}
	}
}
