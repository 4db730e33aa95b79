// Package lineage works out what led to what: which evidence line caused which, and which line each delivery came from.
package lineage
