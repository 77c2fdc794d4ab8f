package mail

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/mail"
	"net/textproto"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/wneessen/go-mail/smtp"

	"github.com/hark/hark/internal/broker/deliver"
)

// A Security says when a connection to the relay has TLS.
type Security uint8

// The kinds of security.
const (
	StartTLS Security = iota
	ImplicitTLS
	StartTLSIfOffered
	Plain
)

// A Relay is the operator's SMTP server.
type Relay struct {
	// Address has a host and a port.
	Address  string
	Security Security
	// TLS must name the server.
	TLS *tls.Config
	// User is "" for no authentication.
	User, Password string
	// Rate is the most mails a second, and Connections the most at once of healthy channels, and again of the others.
	Rate        float64
	Connections int
}

const (
	connectTimeout = 30 * time.Second
	// sendTimeout is long, as giving up on a relay that is only slow to answer makes a duplicate.
	sendTimeout = 2 * time.Minute
	quitTimeout = time.Second
)

// errUnanswered marks a mail that the relay may have taken.
var errUnanswered = errors.New("the SMTP server did not answer the mail")

type connection struct {
	socket net.Conn
	client *smtp.Client
}

// Check connects and logs in, to show a mistake in the settings before there is mail.
func (r Relay) Check(ctx context.Context) error {
	c, err := r.connect(ctx)
	if err == nil {
		c.quit()
	}
	return err
}

func (r Relay) connect(ctx context.Context) (*connection, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", r.Address)
	if err != nil {
		return nil, failure("connecting to the SMTP server", err)
	}
	c := &connection{socket: socket}
	defer context.AfterFunc(ctx, c.drop)()
	if err := r.greet(c); err != nil {
		c.drop()
		return nil, failure("opening a session with the SMTP server", blame(ctx, err))
	}
	return c, nil
}

// blame tells of the end of a context in place of the closed socket that it causes.
func blame(ctx context.Context, err error) error {
	if errors.Is(err, net.ErrClosed) && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func (r Relay) greet(c *connection) (err error) {
	socket := c.socket
	if r.Security == ImplicitTLS {
		socket = tls.Client(socket, r.TLS)
	}
	if c.client, err = smtp.NewClient(socket, r.TLS.ServerName); err != nil {
		return err
	}
	if err := c.client.Hello(ownName(socket)); err != nil {
		return err
	}
	switch offered, _ := c.client.Extension("STARTTLS"); {
	case offered && (r.Security == StartTLS || r.Security == StartTLSIfOffered):
		if err := c.client.StartTLS(r.TLS); err != nil {
			return err
		}
	case r.Security == StartTLS:
		return errors.New("it does not offer STARTTLS; smtp+plain:// would send without encryption")
	}
	if r.User == "" {
		return nil
	}
	return r.logIn(c.client)
}

// ownName is a full domain name or an address literal, as strict servers refuse any other.
func ownName(socket net.Conn) string {
	if name, err := os.Hostname(); err == nil && strings.Contains(name, ".") {
		return name
	}
	host, _, _ := net.SplitHostPort(socket.LocalAddr().String())
	if strings.Contains(host, ":") {
		host = "IPv6:" + host
	}
	return "[" + host + "]"
}

func (r Relay) logIn(client *smtp.Client) error {
	// Whether the connection has to be encrypted was settled by Security.
	const evenInTheClear = true
	_, offered := client.Extension("AUTH")
	switch ways := strings.Fields(strings.ToUpper(offered)); {
	case slices.Contains(ways, "PLAIN"):
		return client.Auth(smtp.PlainAuth("", r.User, r.Password, r.TLS.ServerName, evenInTheClear))
	case slices.Contains(ways, "LOGIN"):
		return client.Auth(smtp.LoginAuth(r.User, r.Password, r.TLS.ServerName, evenInTheClear))
	case slices.Contains(ways, "SCRAM-SHA-256"):
		return client.Auth(smtp.ScramSHA256Auth(r.User, r.Password))
	case slices.Contains(ways, "CRAM-MD5"):
		return client.Auth(smtp.CRAMMD5Auth(r.User, r.Password))
	}
	return errors.New("it offers no way to log in among PLAIN, LOGIN, SCRAM-SHA-256 and CRAM-MD5")
}

// send says whether the relay let the mail begin, and whether the connection is fit for another.
func (c *connection) send(ctx context.Context, from, to string, message []byte) (begun, fit bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	unhook := context.AfterFunc(ctx, c.drop)
	defer func() { fit = unhook() && fit }()

	if offered, _ := c.client.Extension("SMTPUTF8"); !offered && !isASCII(to) {
		return true, true, &deliver.Failure{Err: errors.New("the SMTP server takes only addresses in ASCII"), Fate: deliver.Stop}
	}
	// A mail that is marked without need bounces at servers that lack the extension.
	c.client.SkipSMTPUTF8(isASCII(from + to))
	if err := c.client.Mail((&mail.Address{Address: from}).String()); err != nil {
		return false, false, failure("giving the sender's address", blame(ctx, err))
	}
	if err := c.client.Rcpt("<" + to + ">"); err != nil {
		return true, c.client.Reset() == nil, judged(failure("giving the recipient's address", blame(ctx, err)), deliver.Stop)
	}
	body, err := c.client.Data()
	if err == nil {
		_, err = body.Write(message)
	}
	if err == nil {
		if err = body.Close(); err == nil {
			return true, true, nil
		}
		if _, answered := errors.AsType[*textproto.Error](err); !answered {
			return true, false, fmt.Errorf("%w: %w", errUnanswered, blame(ctx, err))
		}
	}
	return true, false, judged(failure("sending the mail", blame(ctx, err)), deliver.Bury)
}

// failure returns one that is tried again.
func failure(doing string, err error) *deliver.Failure {
	const maxReplyRunes = 300
	if reply, ok := errors.AsType[*textproto.Error](err); ok {
		return &deliver.Failure{Err: fmt.Errorf("%s: %d %s", doing, reply.Code, oneLine(reply.Msg, maxReplyRunes)), Status: reply.Code}
	}
	return &deliver.Failure{Err: fmt.Errorf("%s: %w", doing, err)}
}

// These replies have a permanent code, and yet are no verdict on the recipient or the message.
var (
	// They ask for a login or TLS, or tell of a full mailbox, a used-up quota, or a bad sender (RFC 3463, RFC 4954).
	notAVerdict = regexp.MustCompile(`: (53[0458]\b|5\d\d 5\.(1\.[78]|2\.2|3\.[125]|4\.5|7\.([89]|1[0-4]))\b)`)
	// Many servers keep their objections to the client or the sender until it names a recipient. There, 552 means "too many".
	notTheRecipient = regexp.MustCompile(`(?i): (552\b|5\d\d 5\.7\.\d|5\d\d .*(\brelay(ing)? (access |is )?(denied|not)|unable to relay|\bsender (address|verif)))`)
)

// judged gives a failure its fate if it is permanent.
func judged(f *deliver.Failure, permanent deliver.Fate) *deliver.Failure {
	if text := f.Error(); f.Status >= 500 && !notAVerdict.MatchString(text) && (permanent != deliver.Stop || !notTheRecipient.MatchString(text)) {
		f.Fate = permanent
	}
	return f
}

func (c *connection) drop() { _ = c.socket.Close() } // It may be closed already.

func (c *connection) quit() {
	// No mail depends on a polite end.
	_ = c.socket.SetDeadline(time.Now().Add(quitTimeout))
	_ = c.client.Quit()
	c.drop()
}
