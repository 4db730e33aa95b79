package mailsource

import (
	"context"
	"errors"
)

func (r *reader) readIMAP(context.Context, string) error { return errors.ErrUnsupported }
