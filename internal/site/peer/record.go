package peer

import (
	"github.com/pion/dtls/v3/pkg/protocol"
	"github.com/pion/dtls/v3/pkg/protocol/alert"
	"github.com/pion/dtls/v3/pkg/protocol/handshake"
	"github.com/pion/dtls/v3/pkg/protocol/recordlayer"
)

// A class is what a datagram's DTLS record headers claim it to be.
type class int

const (
	malformed   class = iota
	encrypted         // one record of data or an alert, which DTLS will authenticate
	handshaking       // records of a handshake
	keyAlert          // the plain alert that a handshake could not be decrypted
)

// classify knows the few shapes that peers send. DTLS would take some others
// unauthenticated, such as a data record whose type was damaged into
// ChangeCipherSpec, and end the connection over them.
func classify(datagram []byte) class {
	records, err := recordlayer.UnpackDatagram(datagram)
	if err != nil || len(records) == 0 {
		return malformed
	}
	for _, record := range records {
		var header recordlayer.Header
		if header.Unmarshal(record) != nil || header.Epoch > 1 {
			return malformed
		}
		content, plain := record[recordlayer.FixedHeaderSize:], header.Epoch == 0
		isAlert := header.ContentType == protocol.ContentTypeAlert
		switch {
		case header.ContentType == protocol.ContentTypeHandshake:
		case header.ContentType == protocol.ContentTypeChangeCipherSpec && plain:
		case isAlert && plain:
			if len(content) == 2 && alert.Description(content[1]) == alert.DecryptError {
				return keyAlert
			}
		case (isAlert || header.ContentType == protocol.ContentTypeApplicationData) && !plain && len(records) == 1:
			return encrypted
		default:
			return malformed
		}
	}
	return handshaking
}

// opensHandshake reports whether a datagram is a client's first hello.
func opensHandshake(datagram []byte) bool {
	var record recordlayer.Header
	var message handshake.Header
	return classify(datagram) == handshaking &&
		record.Unmarshal(datagram) == nil && record.ContentType == protocol.ContentTypeHandshake && record.Epoch == 0 &&
		message.Unmarshal(datagram[recordlayer.FixedHeaderSize:]) == nil &&
		message.Type == handshake.TypeClientHello && message.MessageSequence == 0
}

// sendKeyAlert tells a dialler that its key is not ours. DTLS itself stays
// silent, which would look like a network fault.
func (c *channel) sendKeyAlert() {
	record := recordlayer.RecordLayer{
		// Past any number that the handshake has used, so that it is no replay.
		Header:  recordlayer.Header{Version: protocol.Version1_2, SequenceNumber: 1 << 20},
		Content: &alert.Alert{Level: alert.Fatal, Description: alert.DecryptError},
	}
	if datagram, err := record.Marshal(); err == nil {
		c.send(datagram)
	}
}
