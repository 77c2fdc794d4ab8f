package mail

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/emersion/go-smtp"

	"github.com/hark/hark/internal/broker"
	"github.com/hark/hark/internal/broker/deliver"
	"github.com/hark/hark/internal/testkit"
	"github.com/hark/hark/internal/testkit/mailtest"
)

func TestTLSAndLogin(t *testing.T) {
	b := openBroker(t)
	for _, mode := range []mailtest.Mode{mailtest.StartTLS, mailtest.ImplicitTLS} {
		testkit.Equal(t, newRig(t, b, mode).mailOf(anyNote).Encrypted, true)
		for want, change := range map[string]func(*Options){
			"535":         func(o *Options) { o.Relay.Password = "wrong secret" },
			"502":         func(o *Options) { o.Relay.User = "" },
			"certificate": func(o *Options) { o.Relay.TLS.RootCAs = x509.NewCertPool() },
		} {
			err := newRig(t, b, mode, change).send(anyNote)
			testkit.Equal(t, fateOf(t, err), deliver.Retry)
			contains(t, err.Error(), want)
			testkit.Equal(t, strings.Contains(err.Error(), "secret"), false)
		}
	}
	err := newRig(t, b, mailtest.Plain, func(o *Options) { o.Relay.Security = StartTLS }).send(anyNote)
	contains(t, fmt.Sprint(err), "does not offer STARTTLS")
}

func TestPermanentAndPassingFailures(t *testing.T) {
	r := newRig(t, openBroker(t), mailtest.Plain)
	for _, c := range []struct {
		command string
		code    int
		text    string
		fate    deliver.Fate
	}{
		{"RCPT", 550, "5.1.1 User unknown in relay recipient table", deliver.Stop},
		{"RCPT", 550, "No such user", deliver.Stop},
		{"RCPT", 450, "4.2.0 Greylisted", deliver.Retry},
		{"RCPT", 552, "5.2.2 Mailbox full", deliver.Retry},
		{"RCPT", 554, "5.7.1 Relay access denied", deliver.Retry},
		{"RCPT", 550, "relay not permitted", deliver.Retry},
		{"RCPT", 550, "5.1.0 <alerts@hark.test>: Sender address rejected", deliver.Retry},
		{"RCPT", 530, "Authentication required", deliver.Retry},
		{"MAIL", 550, "5.1.0 Not from you", deliver.Retry},
		{"MAIL", 421, "4.3.2 Closing", deliver.Retry},
		{"DATA", 554, "5.7.1 Looks like spam", deliver.Bury},
		{"DATA", 552, "5.3.4 Too large", deliver.Bury},
		{"DATA", 550, "5.4.5 Daily quota exceeded", deliver.Retry},
		{"DATA", 451, "4.3.0 Try later", deliver.Retry},
	} {
		r.relay.Hook(func(command, _ string) error {
			if command != c.command {
				return nil
			}
			return &smtp.SMTPError{Code: c.code, EnhancedCode: smtp.NoEnhancedCode, Message: c.text}
		})
		err := r.send(anyNote)
		if failure, ok := errors.AsType[*deliver.Failure](err); !ok || failure.Fate != c.fate || failure.Status != c.code || !strings.Contains(err.Error(), c.text) {
			t.Errorf("%v: got %#v: %v", c, failure, err)
		}
		r.relay.Hook(nil)
		r.mailOf(anyNote)
	}
	err := r.Send(t.Context(), &deliver.Batch{Channel: channelTo("zoë@hark.test", Confirmed), Notifications: []broker.Notification{anyNote}})
	testkit.Equal(t, fateOf(t, err), deliver.Stop)
}

func TestConnectionsArePacedSharedAndLetGo(t *testing.T) {
	t.Parallel()
	const mails, rate = 30, 100
	r := newRig(t, openBroker(t), mailtest.StartTLS, func(o *Options) { o.Relay.Rate = rate })
	began := time.Now()
	var sending sync.WaitGroup
	for range mails {
		sending.Go(func() {
			if err := r.send(anyNote); err != nil {
				t.Error(err)
			}
		})
	}
	sending.Wait()
	if took := time.Since(began); took < (mails-1)*time.Second/rate {
		t.Errorf("%d mails took only %v", mails, took)
	}
	all, open := r.relay.Connections()
	if all > mails/3 || open > 2 {
		t.Errorf("%d connections, of which %d are open", all, open)
	}
	for ; open > 0; _, open = r.relay.Connections() {
		if time.Sleep(10 * time.Millisecond); time.Since(began) > time.Minute {
			t.Fatal("an idle connection stays open")
		}
	}
}

func TestARelayThatDiesOrHangs(t *testing.T) {
	r := newRig(t, openBroker(t), mailtest.StartTLS)
	r.mailOf(anyNote)
	r.relay.Kill()
	r.relay.Start()
	r.mailOf(anyNote) // The connection that was kept is dead, which costs no attempt.

	for _, at := range []string{"RCPT", "DATA", "taken"} {
		r.relay.Hook(func(command, _ string) error {
			if command == at {
				r.relay.Kill()
			}
			return nil
		})
		testkit.Equal(t, fateOf(t, r.send(anyNote)), deliver.Retry)
		testkit.Equal(t, fateOf(t, r.send(anyNote)), deliver.Retry)
		r.relay.Start()
	}

	ctx, cancel := context.WithCancel(t.Context())
	r.relay.Hook(func(string, string) error {
		cancel()
		<-t.Context().Done()
		return nil
	})
	err := r.Send(ctx, &deliver.Batch{Channel: channelTo("ada@hark.test", Confirmed), Notifications: []broker.Notification{anyNote}})
	testkit.Equal(t, errors.Is(err, context.Canceled), true)
}

func TestRecipientsAtWhichTheRelayHangsHoldUpNobodyElse(t *testing.T) {
	t.Parallel()
	r := newRig(t, openBroker(t), mailtest.Plain)
	var hanging atomic.Int64
	r.relay.Hook(func(command, to string) error {
		if command == "RCPT" && to == "stuck@hark.test" {
			hanging.Add(1)
			<-t.Context().Done()
		}
		return nil
	})
	// This ends before the relay's timeout could free a place.
	ctx, cancel := context.WithTimeout(t.Context(), sendTimeout/2)
	var sending sync.WaitGroup
	defer sending.Wait()
	defer cancel()
	batchTo := func(address string, troubled bool) *deliver.Batch {
		return &deliver.Batch{Channel: channelTo(address, Confirmed), Notifications: []broker.Notification{anyNote}, Troubled: troubled}
	}
	for _, troubled := range []bool{false, false, true, true, true, true} {
		sending.Go(func() { _ = r.Send(ctx, batchTo("stuck@hark.test", troubled)) })
	}
	for hanging.Load() < 4 {
		testkit.Check(t, ctx.Err())
		time.Sleep(time.Millisecond)
	}
	batch := batchTo("ada@hark.test", false)
	testkit.Check(t, r.Send(ctx, batch))
	testkit.Equal(t, batch.Queued > 0, true)
	testkit.Equal(t, hanging.Load(), 4) // Two of each kind, as the troubled keep their places.
}
