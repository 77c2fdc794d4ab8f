// Package mail sends feeds as e-mail, and answers the links with which recipients confirm and unsubscribe.
package mail

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"net/mail"
	"strings"
	"time"
	"unicode/utf8"

	gomail "github.com/wneessen/go-mail"

	"github.com/hark/hark/internal/broker"
	"github.com/hark/hark/internal/broker/deliver"
)

// Options set up a Sender. All but Spacing are needed.
type Options struct {
	Relay Relay
	From  *mail.Address
	// PublicURL is where recipients reach the server, without a slash at its end.
	PublicURL string
	Templates *Templates
	// Cap is the most events that one mail shows.
	Cap int
	// Spacing is the least time between two mails of a channel.
	Spacing time.Duration
}

// A Sender is the deliver.Sender of e-mail channels.
type Sender struct {
	broker      *broker.Broker
	options     Options
	pool        *pool
	invitations *invitations
}

// New returns a sender, which connects only when it has mail.
func New(b *broker.Broker, options Options) *Sender {
	return &Sender{b, options, newPool(options.Relay), newInvitations()}
}

// Places bounds the batches that wait for a connection, and the mails that have stalled.
func (s *Sender) Places() int { return 8 * s.options.Relay.Connections }

// Close ends the idle connections. Call it after the last Send.
func (s *Sender) Close() { s.pool.close() }

// Send sends a batch as one mail, or the invitation to an address that is not confirmed.
func (s *Sender) Send(ctx context.Context, batch *deliver.Batch) error {
	r := recipientOf(batch.Channel.Push.Settings)
	to, err := bareAddress(r.To)
	switch {
	case err != nil:
		return &deliver.Failure{Err: err, Fate: deliver.Stop}
	case r.Is == Unconfirmed && len(batch.Notifications) == 0:
		return s.invite(ctx, batch, to)
	case len(batch.Notifications) == 0:
		return nil
	case r.Is != Confirmed:
		return fmt.Errorf("the address is %s", r.Is)
	}
	return s.pool.send(ctx, batch, s.options.From.Address, to, func() ([]byte, error) {
		letter := s.letter(batch, to)
		letter.fill(batch.Notifications, s.options.Cap)
		return s.compose(matchesMail, batch.ID, letter)
	})
}

func (s *Sender) invite(ctx context.Context, batch *deliver.Batch, to string) error {
	if wait := s.invitations.take(to, time.Now()); wait > 0 {
		return &deliver.Failure{Err: fmt.Errorf("an address gets at most %d invitations a day", maxInvitations), After: wait}
	}
	letter := s.letter(batch, to)
	letter.ConfirmURL = s.link(Confirm, &batch.Channel)
	err := s.pool.send(ctx, batch, s.options.From.Address, to, func() ([]byte, error) { return s.compose(invitationMail, letter.ConfirmURL, letter) })
	if err != nil && !errors.Is(err, errUnanswered) {
		s.invitations.giveBack(to)
	}
	if failure, ok := errors.AsType[*deliver.Failure](err); ok && failure.Fate == deliver.Bury {
		failure.Fate = deliver.Stop // Nothing could follow a buried invitation.
	}
	return err
}

func (s *Sender) link(action Action, channel *broker.Channel) string {
	return s.options.PublicURL + action.Path() + "?key=" + keyOf(s.broker, action, channel)
}

func (s *Sender) letter(batch *deliver.Batch, to string) *Letter {
	return &Letter{
		To: to, Owner: batch.Channel.Owner, Channel: batch.Channel.ID, Gap: batch.Gap,
		PublicURL: s.options.PublicURL, UnsubscribeURL: s.link(Unsubscribe, &batch.Channel),
	}
}

// compose returns a whole message. Its Message-ID depends only on the identity and the recipient.
func (s *Sender) compose(kind, identity string, letter *Letter) ([]byte, error) {
	parts, err := s.options.Templates.render(kind, letter)
	if err != nil {
		return nil, err
	}
	from := s.options.From
	id := sha256.Sum256([]byte(identity + " " + letter.To))
	message := gomail.NewMsg(gomail.WithNoDefaultUserAgent())
	message.SetAddrHeaderFromMailAddress(gomail.HeaderFrom, from)
	if err := message.To(letter.To); err != nil {
		return nil, err
	}
	message.Subject(encodeSubject(parts.subject))
	message.SetMessageIDWithValue(fmt.Sprintf("%x%s", id[:12], from.Address[strings.LastIndexByte(from.Address, '@'):]))
	message.SetGenHeaderPreformatted(gomail.HeaderListUnsubscribe, "<"+letter.UnsubscribeURL+">") // Some programs misread it folded.
	message.SetGenHeader(gomail.HeaderListUnsubscribePost, "List-Unsubscribe=One-Click")
	message.SetGenHeader("Auto-Submitted", "auto-generated")
	message.SetGenHeader(gomail.HeaderXAutoResponseSuppress, "OOF, AutoReply")
	message.SetBodyString(gomail.TypeTextPlain, parts.text)
	message.AddAlternativeString(gomail.TypeTextHTML, parts.html)
	var data bytes.Buffer
	_, err = message.WriteTo(&data)
	return data.Bytes(), err
}

// encodeSubject also encodes ASCII that looks like an encoded word, which a mail program would decode, line breaks and all.
func encodeSubject(subject string) string {
	if isASCII(subject) && !strings.Contains(subject, "=?") {
		return subject
	}
	const wordBytes = 36
	var words []string
	for subject != "" {
		end := min(wordBytes, len(subject))
		for end < len(subject) && !utf8.RuneStart(subject[end]) {
			end--
		}
		words, subject = append(words, "=?UTF-8?B?"+base64.StdEncoding.EncodeToString([]byte(subject[:end]))+"?="), subject[end:]
	}
	return strings.Join(words, " ")
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf })
}
