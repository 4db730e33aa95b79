// Package engine works out which mail, attempts and evidence lines belong to a
// run, and when the run has ended. Tests and the server's traces both use it.
//
// Each [Item] has keys, and gives its owner further ones. A [Closure] follows
// them through an [Index], which is a [Hub] in a test and the store on a
// server. A [Watch] waits until nothing more will come.
package engine

import "strings"

// Field says what a key's value is. The values are part of the stored formats.
type Field byte

// The fields of keys.
const (
	ByInboxID        Field = 'i'
	ByAttempt        Field = 'p' // an attempt, by its ID
	ByTrace          Field = 't'
	ByRecipient      Field = 'r' // in lower case
	ByMessageID      Field = 'm' // a message, by its header's ID or the one that its provider answered with
	BySentID         Field = 's' // a send line, by the Message-ID that it names
	ByEvent          Field = 'e'
	ByIdempotencyKey Field = 'k'
	// ByLostRecipient finds a loss of which only the recipients are known.
	ByLostRecipient Field = 'l'
	// ByRun finds the record that a run has posted to a server, and ByOwnedMail that run by the inbox ID of its mail.
	ByRun       Field = 'R'
	ByOwnedMail Field = 'O'
	// ByAnyone finds a loss, or a call to a provider, that could be any run's. Its value is "*".
	ByAnyone Field = 'x'
)

// Key is something by which an item can be found.
type Key struct {
	Field Field
	Value string
}

var anyone = Key{ByAnyone, "*"}

// Keys returns a key for each value. It leaves out empty values, which must match nothing.
func Keys(field Field, values ...string) []Key { return appendKeys(nil, field, values...) }

func appendKeys(keys []Key, field Field, values ...string) []Key {
	for _, value := range values {
		if field == ByRecipient || field == ByLostRecipient {
			value = strings.ToLower(value)
		}
		if value != "" {
			keys = append(keys, Key{field, value})
		}
	}
	return keys
}
