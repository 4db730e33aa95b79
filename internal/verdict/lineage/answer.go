package lineage

import (
	"slices"

	"github.com/sentproof/sentproof/inbox"
)

// LostAnswer says whether a sender may believe that an attempt failed, though its mail was taken.
func LostAnswer(a inbox.Attempt) bool {
	return slices.ContainsFunc(a.Failures, func(f inbox.Failure) bool { return f.At == inbox.StageAck || f.At == inbox.StageQuit })
}
