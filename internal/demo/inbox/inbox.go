// Package inbox is a mail server on loopback that keeps the last mails in memory, and passes none on.
package inbox

import (
	"crypto/rand"
	"io"
	"log"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/emersion/go-smtp"
	"golang.org/x/net/netutil"
)

// The limits. The oldest mail makes room, a larger one is refused, and further connections wait.
const (
	MaxMails       = 50
	MaxMailBytes   = 1 << 20
	maxConnections = 16
	maxRecipients  = 10
)

// An Inbox is safe for concurrent use.
type Inbox struct {
	server   *smtp.Server
	listener net.Listener
	serving  sync.WaitGroup

	mutex    sync.Mutex
	mails    []Mail
	received int
}

// Open listens on a free port.
func Open() (*Inbox, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	box := &Inbox{listener: netutil.LimitListener(listener, maxConnections)}
	s := smtp.NewServer(smtp.BackendFunc(func(*smtp.Conn) (smtp.Session, error) { return session{box}, nil }))
	s.Domain, s.MaxMessageBytes, s.MaxRecipients, s.EnableSMTPUTF8 = "localhost", MaxMailBytes, maxRecipients, true
	s.ReadTimeout, s.WriteTimeout, s.ErrorLog = 5*time.Minute, time.Minute, log.New(io.Discard, "", 0)
	box.server = s
	box.serving.Go(func() { _ = s.Serve(box.listener) }) // The sender reports an inbox that has gone.
	return box, nil
}

// Address is the host and port to send to.
func (b *Inbox) Address() string { return b.listener.Addr().String() }

// Close ends the server and its connections.
func (b *Inbox) Close() {
	// The server may not have taken the listener over yet. One of the two finds it closed.
	_, _ = b.server.Close(), b.listener.Close()
	b.serving.Wait()
}

// Mails returns those that are kept, newest first, and how many have come in all.
func (b *Inbox) Mails() (mails []Mail, received int) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return slices.Clone(b.mails), b.received
}

type session struct{ box *Inbox }

func (session) Reset()                               {}
func (session) Logout() error                        { return nil }
func (session) Mail(string, *smtp.MailOptions) error { return nil }
func (session) Rcpt(string, *smtp.RcptOptions) error { return nil }

func (s session) Data(r io.Reader) error {
	source, err := io.ReadAll(r)
	if err != nil {
		return err
	}
	mail, err := parse(source)
	if err != nil {
		return &smtp.SMTPError{Code: 554, EnhancedCode: smtp.EnhancedCode{5, 6, 0}, Message: "this is no MIME message that can be read"}
	}
	mail.ID, mail.Time = rand.Text(), time.Now().UTC()
	b := s.box
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.mails, b.received = append([]Mail{mail}, b.mails[:min(len(b.mails), MaxMails-1)]...), b.received+1
	return nil
}
