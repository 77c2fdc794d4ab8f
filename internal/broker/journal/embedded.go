package journal

import (
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

const (
	ownAccount = "HARK_JOURNAL"
	ownUser    = "hark-journal"
)

// embed starts a server in this process, and connects to it.
func (j *Journal) embed(logger *slog.Logger, synced bool) (err error) {
	if err := j.forgetHalfMade(); err != nil {
		return err
	}
	options := &server.Options{
		ServerName: "hark", DontListen: true, NoSigs: true, DisableJetStreamBanner: true,
		// A listener's clients may send the largest event.
		MaxPayload: 8 << 20,
		// Left alone, the limit would be a share of what was free at the start.
		JetStreamMaxStore: 1 << 60,
	}
	if j.options.Configure != nil {
		j.options.Configure(options)
	}
	options.JetStream, options.StoreDir, options.SyncAlways = true, j.options.Dir, synced
	account := server.NewAccount(ownAccount)
	options.Accounts = append(options.Accounts, account)
	door := &doorkeeper{password: rand.Text(), others: options.CustomClientAuthentication}
	if door.others != nil {
		options.CustomClientAuthentication = door
	} else {
		options.Users = append(options.Users, &server.User{Username: ownUser, Password: door.password, Account: account})
	}
	if j.server, err = server.NewServer(options); err != nil {
		return err
	}
	// The server works with a copy of the account.
	if door.account, err = j.server.LookupAccount(ownAccount); err != nil {
		return err
	}
	log := &serverLog{logger: logger.With("part", "nats")}
	j.server.SetLogger(log, false, false)
	j.server.Start()
	for ready := false; !ready; {
		ready = j.server.ReadyForConnections(100 * time.Millisecond)
		if fatal := log.fatal.Load(); fatal != nil {
			return errors.New(*fatal)
		}
	}
	if err := door.account.EnableJetStream(nil, nil); err != nil {
		return err
	}
	j.startReviver(door.account, logger)
	j.connection, err = nats.Connect("", nats.InProcessServer(j.server), nats.UserInfo(ownUser, door.password),
		nats.MaxReconnects(-1), nats.Timeout(embeddedTimeout))
	return err
}

func (j *Journal) streamsFolder() string {
	return filepath.Join(j.options.Dir, "jetstream", ownAccount, "streams")
}

// forgetHalfMade removes the description of a stream whose making was cut short before its checksum. JetStream would
// pass over it at every start. Without it, opening the stream writes both again, and finds any messages.
func (j *Journal) forgetHalfMade() error {
	streams := j.streamsFolder()
	entries, _ := os.ReadDir(streams) // A new folder has none.
	for _, entry := range entries {
		if _, err := os.Stat(filepath.Join(streams, entry.Name(), server.JetStreamMetaFileSum)); errors.Is(err, fs.ErrNotExist) {
			if err := os.Remove(filepath.Join(streams, entry.Name(), server.JetStreamMetaFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	return nil
}

// A doorkeeper lets the journal's own connection in, and leaves the rest to others.
type doorkeeper struct {
	password string
	account  *server.Account
	others   server.Authentication
}

func (d *doorkeeper) Check(client server.ClientAuthentication) bool {
	if subtle.ConstantTimeCompare([]byte(client.GetOpts().Password), []byte(d.password)) != 1 {
		return d.others.Check(client)
	}
	client.RegisterUser(&server.User{Username: ownUser, Account: d.account})
	return true
}

// A serverLog passes the server's messages on to slog.
type serverLog struct {
	logger *slog.Logger
	fatal  atomic.Pointer[string]
}

func (l *serverLog) Noticef(format string, v ...any) { l.logger.Debug(fmt.Sprintf(format, v...)) }
func (l *serverLog) Errorf(format string, v ...any)  { l.logger.Error(fmt.Sprintf(format, v...)) }
func (l *serverLog) Debugf(string, ...any)           {}
func (l *serverLog) Tracef(string, ...any)           {}

var harmless = []string{
	// The only password is made up at each start, and never leaves the process.
	"Plaintext passwords detected",
	// That file only shortens a start, and is out of date after any crash.
	"Stream state outdated", "Stream state too short", "Recovering stream state from index errored",
}

func (l *serverLog) Warnf(format string, v ...any) {
	message := fmt.Sprintf(format, v...)
	if slices.ContainsFunc(harmless, func(part string) bool { return strings.Contains(message, part) }) {
		l.logger.Debug(message)
	} else {
		l.logger.Warn(message)
	}
}

func (l *serverLog) Fatalf(format string, v ...any) {
	l.fatal.Store(new(fmt.Sprintf(format, v...)))
	l.Errorf(format, v...)
}
