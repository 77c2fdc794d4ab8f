package main

import (
	"errors"
	"reflect"
	"unsafe"

	"github.com/nats-io/nats-server/v2/server"
)

// sublist is NATS's cached Sublist. It takes and returns a type that NATS does not export, so
// subscriptions are built by reflection, and results read at offsets that reflection has checked.
type sublist struct {
	*server.Sublist
	insert       reflect.Value
	subscription reflect.Type

	subjectOffset, idOffset, matchesOffset uintptr
}

func newSublist() (*sublist, error) {
	s := &sublist{Sublist: server.NewSublistWithCache()}
	s.insert = reflect.ValueOf(s.Insert)
	pointer := s.insert.Type().In(0)
	s.subscription = pointer.Elem()
	subject, _ := s.subscription.FieldByName("subject")
	id, _ := s.subscription.FieldByName("sid")
	matches, _ := reflect.TypeFor[server.SublistResult]().FieldByName("psubs")
	if bytes := reflect.TypeFor[[]byte](); subject.Type != bytes || id.Type != bytes || matches.Type != reflect.SliceOf(pointer) {
		return nil, errors.New("this version of NATS lays out its subscriptions differently")
	}
	s.subjectOffset, s.idOffset, s.matchesOffset = subject.Offset, id.Offset, matches.Offset
	return s, nil
}

func (s *sublist) subscribe(id, pattern string) error {
	created := reflect.New(s.subscription)
	*(*[]byte)(unsafe.Add(created.UnsafePointer(), s.subjectOffset)) = []byte(pattern)
	*(*[]byte)(unsafe.Add(created.UnsafePointer(), s.idOffset)) = []byte(id)
	err, _ := s.insert.Call([]reflect.Value{created})[0].Interface().(error)
	return err
}

// appendIDs appends the ids that a topic reaches, without copying their bytes.
func (s *sublist) appendIDs(ids []string, name string) []string {
	for _, matched := range *(*[]unsafe.Pointer)(unsafe.Add(unsafe.Pointer(s.Match(name)), s.matchesOffset)) {
		id := *(*[]byte)(unsafe.Add(matched, s.idOffset))
		ids = append(ids, unsafe.String(unsafe.SliceData(id), len(id)))
	}
	return ids
}
