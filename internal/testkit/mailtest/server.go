// Package mailtest runs an SMTP server on loopback, for tests.
package mailtest

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"mime"
	"mime/multipart"
	"net"
	"net/mail"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"

	"github.com/hark/hark/internal/testkit"
)

// The login that a server with TLS asks for.
const User, Password = "hark", "s3cret pass"

// A Mode says how a server is reached.
type Mode uint8

// The modes. Those with TLS need a login.
const (
	Plain Mode = iota
	StartTLS
	ImplicitTLS
)

// A Mail is one that was taken, decoded as a mail program would.
type Mail struct {
	Raw                 string
	Header              mail.Header
	To                  string
	Subject, Text, HTML string
	Encrypted           bool
}

// A Server keeps its address and its mail when it is killed and started again.
type Server struct {
	Address string
	// CAFile and TLS are for a client.
	CAFile string
	TLS    *tls.Config

	t           testing.TB
	mode        Mode
	certificate tls.Certificate

	mutex   sync.Mutex
	running *smtp.Server
	socket  net.Listener
	hook    func(command, to string) error
	mails   []Mail
	// seen has every connection so far, and whether it is open.
	seen map[*smtp.Conn]bool
}

// New starts a server, which ends with the test.
func New(t testing.TB, mode Mode) *Server {
	path, authority := testkit.Certificate(t, t.TempDir())
	s := &Server{
		CAFile: path, TLS: &tls.Config{ServerName: "127.0.0.1", RootCAs: authority},
		t: t, mode: mode, certificate: testkit.Must(tls.LoadX509KeyPair(path, path))(t), seen: make(map[*smtp.Conn]bool),
	}
	s.Start()
	t.Cleanup(s.Kill)
	return s
}

// Start starts a server that was killed.
func (s *Server) Start() {
	listener, err := net.Listen("tcp", cmp.Or(s.Address, "127.0.0.1:0"))
	testkit.Check(s.t, err)
	server := smtp.NewServer(smtp.BackendFunc(func(c *smtp.Conn) (smtp.Session, error) {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		s.seen[c] = true
		return &session{server: s, connection: c, admitted: s.mode == Plain}, nil
	}))
	server.Domain, server.ErrorLog, server.MaxLineLength = "relay.test", log.New(io.Discard, "", 0), 1000
	if s.mode != Plain {
		server.TLSConfig = &tls.Config{Certificates: []tls.Certificate{s.certificate}}
	}
	if s.mode == ImplicitTLS {
		listener = tls.NewListener(listener, server.TLSConfig)
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.Address, s.running, s.socket = listener.Addr().String(), server, listener
	go server.Serve(listener) //nolint:errcheck // It ends when it is killed.
}

// Kill cuts off the listener and every connection.
func (s *Server) Kill() {
	s.mutex.Lock()
	server, socket := s.running, s.socket
	s.mutex.Unlock()
	// Both fail only if they are closed already.
	_, _ = socket.Close(), server.Close()
}

// Hook has a function answer MAIL, RCPT and DATA, and then "taken" once the mail is kept. Nil agrees.
func (s *Server) Hook(hook func(command, to string) error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.hook = hook
}

// Mails returns all so far.
func (s *Server) Mails() []Mail {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.Clone(s.mails)
}

// Await returns the mail with a number, from 1, once it has come.
func (s *Server) Await(number int) Mail {
	s.t.Helper()
	testkit.Eventually(s.t, fmt.Sprint("mail ", number), func() bool { return len(s.Mails()) >= number })
	return s.Mails()[number-1]
}

// Connections counts all so far, and those that are open.
func (s *Server) Connections() (all, open int) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, isOpen := range s.seen {
		if isOpen {
			open++
		}
	}
	return len(s.seen), open
}

type session struct {
	server     *Server
	connection *smtp.Conn
	admitted   bool
	to         string
}

func (s *session) ask(command string) error {
	s.server.mutex.Lock()
	hook := s.server.hook
	s.server.mutex.Unlock()
	if hook == nil {
		return nil
	}
	return hook(command, s.to)
}

func (s *session) AuthMechanisms() []string { return []string{sasl.Plain} }

func (s *session) Auth(string) (sasl.Server, error) {
	return sasl.NewPlainServer(func(_, user, password string) error {
		if s.admitted = user == User && password == Password; !s.admitted {
			return smtp.ErrAuthFailed
		}
		return nil
	}), nil
}

func (s *session) Mail(string, *smtp.MailOptions) error {
	if !s.admitted {
		return smtp.ErrAuthRequired
	}
	return s.ask("MAIL")
}

func (s *session) Rcpt(to string, _ *smtp.RcptOptions) error {
	s.to = to
	return s.ask("RCPT")
}

func (s *session) Data(body io.Reader) error {
	data, err := io.ReadAll(body)
	if err != nil {
		return err
	}
	if err := s.ask("DATA"); err != nil {
		return err
	}
	m, err := decode(data)
	if err != nil {
		return err
	}
	m.To = s.to
	_, m.Encrypted = s.connection.TLSConnectionState()
	s.server.mutex.Lock()
	s.server.mails = append(s.server.mails, m)
	s.server.mutex.Unlock()
	return s.ask("taken")
}

func (s *session) Reset() {}

func (s *session) Logout() error {
	s.server.mutex.Lock()
	defer s.server.mutex.Unlock()
	s.server.seen[s.connection] = false
	return nil
}

func decode(data []byte) (m Mail, err error) {
	message, err := mail.ReadMessage(bytes.NewReader(data))
	if err != nil {
		return m, err
	}
	m.Raw, m.Header = string(data), message.Header
	if m.Subject, err = new(mime.WordDecoder).DecodeHeader(m.Header.Get("Subject")); err != nil {
		return m, err
	}
	_, parameters, err := mime.ParseMediaType(m.Header.Get("Content-Type"))
	if err != nil {
		return m, err
	}
	parts := multipart.NewReader(message.Body, parameters["boundary"])
	for _, field := range []*string{&m.Text, &m.HTML} {
		part, err := parts.NextPart()
		if err == nil {
			data, err = io.ReadAll(part)
		}
		if err != nil {
			return m, err
		}
		*field = strings.ReplaceAll(string(data), "\r\n", "\n")
	}
	return m, nil
}
