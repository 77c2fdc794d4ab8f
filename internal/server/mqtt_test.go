package server

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"os/exec"
	"regexp"
	"testing"
	"time"

	"github.com/hark/hark/internal/broker/deliver/mqtt/mqtttest"
)

func TestMQTTThereAndBack(t *testing.T) {
	const admin = "an-admin-token-of-some-length"
	m := mqtttest.New(t)
	device := m.Client("device", "alerts", "hark/out/#")
	r := start(t, t.TempDir(), map[string]string{"admin-token": admin, "mqtt": "mqtt://" + m.Address, "mqtt-topic": "#"})
	token := regexp.MustCompile(`"secret":"(.*?)"`).FindStringSubmatch(r.expect(201, "POST /v1/tokens", admin, `{"role":"subscriber","owner":"ada"}`))[1]
	wantText(t, r.expect(403, "PUT /v1/channels/all", token, `{"mqtt":{"topic":"alerts"}}`), "hark/out/ada/")
	for secret, topic := range map[string]string{admin: "alerts", token: "hark/out/ada/all"} {
		wantText(t, r.expect(200, "PUT /v1/channels/all", secret, `{"mqtt":{"topic":"`+topic+`"}}`), `"mqtt":{"topic":"`+topic+`"}`)
		r.expect(200, "PUT /v1/subscriptions/all", secret, `{"query":"FROM >"}`)
	}
	for round := range 2 {
		device.Publish("sensors/boiler", fmt.Sprintf(`{"n":%d}`, round))
		for _, message := range device.Await(2*round + 2)[2*round:] {
			wantText(t, string(message.Payload), fmt.Sprintf(`"seq":%d,"topic":"sensors.boiler"`, round+1), fmt.Sprintf(`"event":{"n":%d}`, round))
		}
	}
}

func TestMQTTWithTLSAndALogin(t *testing.T) {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))(t)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "test"}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	}
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))(t)})
	both := fileWith(t, string(certificate)+string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(key))(t)})))
	passwords := fileWith(t, "")
	check(t, exec.Command(mqtttest.Program(t, "mosquitto_passwd"), "-b", passwords, "hark", "right").Run())
	m := mqtttest.New(t, "cafile "+both, "certfile "+both, "keyfile "+both, "require_certificate true", "password_file "+passwords)
	for password, filters := range map[string]string{"right": "2", "wrong": "0"} {
		r := start(t, t.TempDir(), map[string]string{
			"mqtt": "mqtts://hark@" + m.Address, "mqtt-password": password, "mqtt-ca": both, "mqtt-cert": both, "mqtt-key": both, "mqtt-topic": "a/+,b",
		})
		want := regexp.MustCompile("\nhark_mqtt_filters " + filters + "\n")
		for deadline := time.Now().Add(patience); !want.MatchString(r.expect(200, "GET /metrics", "", "")); time.Sleep(10 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("with the %s password, there are not %s filters", password, filters)
			}
		}
	}
}
