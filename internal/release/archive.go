package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"io/fs"
	"time"
)

// A file has nothing of the machine that it was read on: no owner, mode or time.
type file struct {
	name       string
	data       []byte
	executable bool
}

// modified is the time of every file in an archive.
var modified = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

func (f file) mode() fs.FileMode {
	if f.executable {
		return 0o755
	}
	return 0o644
}

func tarred(top string, files []file) ([]byte, error) {
	var buffer bytes.Buffer
	packer := gzip.NewWriter(&buffer)
	archive := tar.NewWriter(packer)
	for _, f := range files {
		if err := archive.WriteHeader(&tar.Header{Name: top + "/" + f.name, Size: int64(len(f.data)), Mode: int64(f.mode()), ModTime: modified}); err != nil {
			return nil, err
		}
		if _, err := archive.Write(f.data); err != nil {
			return nil, err
		}
	}
	err := errors.Join(archive.Close(), packer.Close())
	return buffer.Bytes(), err
}

func zipped(top string, files []file) ([]byte, error) {
	var buffer bytes.Buffer
	archive := zip.NewWriter(&buffer)
	for _, f := range files {
		header := &zip.FileHeader{Name: top + "/" + f.name, Method: zip.Deflate, Modified: modified}
		header.SetMode(f.mode())
		w, err := archive.CreateHeader(header)
		if err == nil {
			_, err = w.Write(f.data)
		}
		if err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return buffer.Bytes(), err
}
