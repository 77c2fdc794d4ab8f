package server

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/jwt/v2"
	natsserver "github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nkeys"

	"github.com/hark/hark/internal/broker/journal"
	"github.com/hark/hark/internal/testkit"
	"github.com/hark/hark/internal/testkit/natstest"
)

// guardedNATS starts a server that wants a client's certificate, and the credentials of an account
// that may store 64 MiB. It returns the settings that lead there.
func guardedNATS(t *testing.T, syncs bool) map[string]string {
	folder := t.TempDir()
	operator, system, account, user := testkit.Must(nkeys.CreateOperator())(t), testkit.Must(nkeys.CreateAccount())(t), testkit.Must(nkeys.CreateAccount())(t), testkit.Must(nkeys.CreateUser())(t)
	public := func(pair nkeys.KeyPair) string { return testkit.Must(pair.PublicKey())(t) }
	accounts, limited := new(natsserver.MemAccResolver), jwt.NewAccountClaims(public(account))
	limited.Limits.JetStreamLimits = jwt.JetStreamLimits{DiskStorage: 64 << 20, Streams: -1, Consumer: -1}
	for _, claims := range []*jwt.AccountClaims{limited, jwt.NewAccountClaims(public(system))} {
		testkit.Check(t, accounts.Store(claims.Subject, testkit.Must(claims.Encode(operator))(t)))
	}
	credentials := filepath.Join(folder, "hark.creds")
	testkit.Check(t, os.WriteFile(credentials, testkit.Must(jwt.FormatUserConfig(testkit.Must(jwt.NewUserClaims(public(user)).Encode(account))(t), testkit.Must(user.Seed())(t)))(t), 0o600))
	certificate, pool := testkit.Certificate(t, folder)
	s := natstest.StartWith(t, &natsserver.Options{
		HTTPHost: "127.0.0.1", HTTPPort: natsserver.RANDOM_PORT,
		SyncAlways: syncs, JetStreamMaxStore: 128 << 20, MaxPayload: 256 << 10,
		TrustedKeys: []string{public(operator)}, SystemAccount: public(system), AccountResolver: accounts,
		TLSVerify: true, TLSTimeout: patience.Seconds(), AuthTimeout: patience.Seconds(), TLSConfig: &tls.Config{
			Certificates: []tls.Certificate{testkit.Must(tls.LoadX509KeyPair(certificate, certificate))(t)}, ClientCAs: pool, ClientAuth: tls.RequireAndVerifyClientCert,
		},
	})
	return map[string]string{
		"nats": s.ClientURL(), "nats-monitor": fmt.Sprint("http://", s.MonitorAddr()),
		"nats-credentials": credentials, "nats-ca": certificate, "nats-cert": certificate, "nats-key": certificate,
	}
}

func TestNATSCredentialsAndTLS(t *testing.T) {
	t.Parallel()
	settings := guardedNATS(t, true)
	start(t, t.TempDir(), settings).expect(http.StatusOK, "GET /readyz", "", "")
	for _, left := range [][]string{{"nats-credentials"}, {"nats-ca"}, {"nats-cert", "nats-key"}} {
		fewer := make(map[string]string)
		for name, value := range settings {
			if !slices.Contains(left, name) {
				fewer[name] = value
			}
		}
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		if err := Run(ctx, configure(t, t.TempDir(), fewer)); err == nil || !strings.Contains(err.Error(), "connecting to NATS") {
			t.Errorf("without %s: got %v", left, err)
		}
		cancel()
	}
}

func TestFindingsAboutNATS(t *testing.T) {
	t.Parallel()
	const always = "1 of the usual 3 replicas"
	for _, c := range []struct {
		syncs bool
		bytes uint64
		weak  []string
	}{
		{true, 32 << 20, []string{always}},
		{false, 32 << 20, []string{always, "syncs only every 2m0s"}},
		{true, 200 << 20, []string{always, "the account may store 64 MiB", "may store 128 MiB"}},
	} {
		j := testkit.Must(journal.Open(t.Context(), configure(t, t.TempDir(), guardedNATS(t, c.syncs)).Broker.Storage, slog.New(slog.DiscardHandler)))(t)
		findings := j.Checkup(t.Context(), c.bytes)
		testkit.Check(t, j.Close())
		if !strings.Contains(fmt.Sprint(findings), "max_payload is 256 KiB") {
			t.Errorf("no word of the payload in %v", findings)
		}
		weak := slices.DeleteFunc(findings, func(f journal.Finding) bool { return !f.Weakens })
		if !slices.EqualFunc(weak, c.weak, func(f journal.Finding, words string) bool { return strings.Contains(f.Text, words) }) {
			t.Errorf("got %v, want %q", weak, c.weak)
		}
	}
}
