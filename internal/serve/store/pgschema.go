package store

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
)

// Schema is the version of the PostgreSQL tables that this build reads and writes.
const Schema = 1

// schemaLock is the advisory lock under which replicas that start together take turns: "sprf".
const schemaLock = applicationID

// The tables are made in the first schema of the connection's search_path.
//
// Every writer locks the one row of sentproof_store until it commits. So cursors
// are given out in the order of commits, and a reader never passes one that comes late.
const pgSchema = `
CREATE TABLE sentproof_store (
	schema_version integer NOT NULL,
	id text NOT NULL,
	uid_validity bigint NOT NULL,
	last_cursor bigint NOT NULL DEFAULT 0,
	counts bigint[] NOT NULL DEFAULT '{}', -- by kind
	unread bigint NOT NULL DEFAULT 0,
	bytes bigint NOT NULL DEFAULT 0,
	revision bigint NOT NULL DEFAULT 0,
	cleared bigint NOT NULL DEFAULT 0,
	forgotten_through bigint NOT NULL DEFAULT 0,
	forgotten_time bigint NOT NULL DEFAULT 0
) WITH (fillfactor = 10);
CREATE TABLE sentproof_forgotten (filter bytea NOT NULL);
CREATE TABLE sentproof_catalog (
	cursor bigint PRIMARY KEY,
	kind smallint NOT NULL,
	time bigint NOT NULL, -- Unix nanoseconds
	size bigint NOT NULL,
	seen boolean NOT NULL,
	flags text NOT NULL,
	tags text NOT NULL,
	keys bytea NOT NULL,
	key_hashes bigint[] NOT NULL,
	tag_hashes bigint[] NOT NULL
);
CREATE INDEX sentproof_catalog_kind ON sentproof_catalog (kind, cursor);
CREATE INDEX sentproof_catalog_seen ON sentproof_catalog (seen, cursor) WHERE kind = 0;
CREATE INDEX sentproof_catalog_tagged ON sentproof_catalog (cursor) WHERE tags <> '';
CREATE TABLE sentproof_keys (hash bigint, cursor bigint, PRIMARY KEY (hash, cursor));
CREATE TABLE sentproof_contents (cursor bigint PRIMARY KEY, json bytea NOT NULL, raw bytea);
ALTER TABLE sentproof_contents ALTER json SET STORAGE EXTERNAL, ALTER raw SET STORAGE EXTERNAL;
CREATE TABLE sentproof_edits (revision bigint PRIMARY KEY, cursor bigint NOT NULL);
CREATE TABLE sentproof_ledger (key text PRIMARY KEY, value bytea NOT NULL, expires timestamptz NOT NULL);
CREATE INDEX sentproof_ledger_expires ON sentproof_ledger (expires);
CREATE TABLE sentproof_indexed (through bigint NOT NULL);
INSERT INTO sentproof_indexed VALUES (0);
CREATE TABLE sentproof_texts (
	cursor bigint PRIMARY KEY,
	subject text NOT NULL, sender text NOT NULL, recipients text NOT NULL, facts text NOT NULL, words text NOT NULL, source text NOT NULL
);
CREATE INDEX sentproof_texts_trigrams ON sentproof_texts
	USING gin (subject %[1]s, sender %[1]s, recipients %[1]s, facts %[1]s, words %[1]s, source %[1]s) WITH (gin_pending_list_limit = 512);`

// setUp makes the tables in a database that has none, and refuses those of a newer version.
func (db *postgres) setUp(ctx context.Context) error {
	return pgx.BeginTxFunc(ctx, db.pool, pgx.TxOptions{IsoLevel: pgx.ReadCommitted}, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, "SELECT pg_advisory_xact_lock($1)", schemaLock); err != nil {
			return err
		}
		var exists bool
		err := tx.QueryRow(ctx, "SELECT EXISTS (SELECT FROM pg_tables WHERE schemaname = current_schema() AND tablename = 'sentproof_store')").Scan(&exists)
		if err != nil {
			return err
		}
		if !exists {
			return createTables(ctx, tx)
		}
		var version int
		if err := tx.QueryRow(ctx, "SELECT schema_version FROM sentproof_store").Scan(&version); err != nil {
			return err
		}
		return checkSchema(version)
	})
}

func checkSchema(version int) error {
	if version > Schema {
		return fmt.Errorf("its tables have version %d, and this sentproof knows up to version %d: use a newer sentproof, or another database", version, Schema)
	}
	return nil
}

func createTables(ctx context.Context, tx pgx.Tx) error {
	if _, err := tx.Exec(ctx, "CREATE EXTENSION IF NOT EXISTS pg_trgm"); err != nil {
		return fmt.Errorf("search needs the extension pg_trgm; have the database's owner run CREATE EXTENSION pg_trgm: %w", err)
	}
	var trigrams string
	err := tx.QueryRow(ctx, "SELECT extnamespace::regnamespace || '.gin_trgm_ops' FROM pg_extension WHERE extname = 'pg_trgm'").Scan(&trigrams)
	if err != nil {
		return err
	}
	if _, err := tx.Exec(ctx, fmt.Sprintf(pgSchema, trigrams)); err != nil {
		return err
	}
	id := newIdentity()
	_, err = tx.Exec(ctx, "INSERT INTO sentproof_store (schema_version, id, uid_validity) VALUES ($1, $2, $3)", Schema, id.ID, id.UIDValidity)
	return err
}
