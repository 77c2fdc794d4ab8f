package inbox

import (
	"fmt"
	"net/smtp"
	"strings"
	"testing"
)

func TestInboxKeepsTheLastMailsWithinItsLimits(t *testing.T) {
	box, err := Open()
	if err != nil {
		t.Fatal(err)
	}
	defer box.Close()
	send := func(message string) error {
		return smtp.SendMail(box.Address(), nil, "a@example.com", []string{"b@example.com"}, []byte(message))
	}
	for i := range MaxMails + 2 {
		if err := send(fmt.Sprintf("Subject: =?utf-8?q?m=C2=B2_%d?=\nContent-Type: multipart/alternative; boundary=x\n\n--x\n\nplain\n"+
			"--x\nContent-Type: text/html\nContent-Transfer-Encoding: quoted-printable\n\n<p a=3D1>=\nhi\n--x--\n", i)); err != nil {
			t.Fatal(err)
		}
	}
	if send("no header") == nil || send("Subject: large\n\n"+strings.Repeat("123456789\n", MaxMailBytes/10)) == nil {
		t.Error("a broken or oversized mail was taken")
	}
	mails, received := box.Mails()
	if len(mails) != MaxMails || received != MaxMails+2 || mails[0].Subject != "m² 51" || string(mails[0].HTML) != "<p a=1>hi" {
		t.Errorf("it keeps %d of %d, the newest %q with %q", len(mails), received, mails[0].Subject, mails[0].HTML)
	}
}
