package mailsource

import (
	"bufio"
	"context"
	"errors"
	"io"
)

// Unpack calls read for a file that is not mail, such as a log, or for each file in it if it is an archive.
// What cannot be unpacked or read there is named in the error, and the rest is still read.
func Unpack(ctx context.Context, name string, content io.Reader, read func(name string, content io.Reader) error) error {
	var unread []error
	r := reader{yield: func(_ Batch, err error) bool {
		unread = append(unread, err)
		return true
	}}
	r.plain = func(in *bufio.Reader, f file) error {
		err := read(f.location, in)
		if err != nil && f.nesting > 0 {
			return UnreachableError{err}
		}
		return err
	}
	err := r.readStream(ctx, content, file{location: name})
	return errors.Join(append(unread, err)...)
}
