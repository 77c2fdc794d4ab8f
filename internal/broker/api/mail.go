package api

import (
	"net/mail"
	"strings"
)

// Email is the settings of an e-mail channel.
type Email struct {
	To        string `json:"to"`
	Confirmed bool   `json:"confirmed,omitzero"`
}

func (e *Email) check() error {
	if _, err := mail.ParseAddress(e.To); err != nil || strings.ContainsAny(e.To, "\r\n") {
		return invalid(`an e-mail channel needs one address in "to"`)
	}
	return nil
}

// MailOptions are a part of Options.
type MailOptions struct{}

func mailRoutes() []route { return nil }
