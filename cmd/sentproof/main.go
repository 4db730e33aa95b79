// Command sentproof proves that an email did its job.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"

	"github.com/alecthomas/kong"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/scenario"
	"github.com/sentproof/sentproof/internal/text/term"
	"github.com/sentproof/sentproof/internal/transport/mailsource"
)

// exitUsage is the status for a wrong call or an invalid file.
const exitUsage = 2

type commands struct {
	Version kong.VersionFlag `help:"Print the version and exit."`

	Demo     demoCmd     `cmd:"" help:"Run the bundled suite against the reference notifier, sound and then broken."`
	Init     initCmd     `cmd:"" help:"Write a first scenario, or draft one from real mail."`
	Run      runCmd      `cmd:"" help:"Run scenario files."`
	Explore  exploreCmd  `cmd:"" help:"Run a passing scenario under replays, races, crashes and refusals, and find duplicates and losses."`
	Report   reportCmd   `cmd:"" help:"Judge saved runs again, merge shards, and record answers to reviews."`
	Inspect  inspectCmd  `cmd:"" help:"Show messages with their links and findings."`
	Diagnose diagnoseCmd `cmd:"" help:"Find duplicate mail and name its cause."`
	Serve    serveCmd    `cmd:"" help:"Run a lasting sink with a web inbox, IMAP and an HTTP API."`
	Copy     copyCmd     `cmd:"" help:"Copy a data folder of serve into a PostgreSQL database."`
	MCP      mcpCmd      `cmd:"" name:"mcp" help:"Offer the same abilities to a coding agent, over stdio."`
	RPC      rpcCmd      `cmd:"" name:"rpc" help:"Offer the engine to tests in other languages, over stdio."`
	Schema   schemaCmd   `cmd:"" help:"Print the JSON Schema of a scenario file."`

	Notifier notifierCmd `cmd:"" hidden:""`
}

// console is the process's standard streams.
type console struct {
	in       io.Reader
	out, err io.Writer
}

// exitStatus is returned by a command that has said all there is to say.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// exitWith returns nil for a complete state, and otherwise its status.
func exitWith(state record.State) error {
	if state == record.Complete {
		return nil
	}
	return exitStatus(state.ExitCode())
}

// statusOf tells what could not be found out from what was asked wrongly.
func statusOf(err error) exitStatus {
	if _, unreachable := errors.AsType[mailsource.UnreachableError](err); unreachable || errors.Is(err, context.Canceled) {
		return exitStatus(record.Unverified.ExitCode())
	}
	return exitUsage
}

func main() { os.Exit(run()) }

func newParser(ctx context.Context) *kong.Kong {
	return kong.Must(&commands{},
		kong.Name("sentproof"),
		kong.Description(description),
		kong.Vars{"version": "sentproof " + version()},
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
		kong.BindTo(ctx, (*context.Context)(nil)),
		kong.Bind(console{os.Stdin, os.Stdout, os.Stderr}),
	)
}

func run() int {
	ctx := untilSignal()
	call, err := newParser(ctx).Parse(os.Args[1:])
	if err != nil {
		fmt.Fprintf(os.Stderr, "sentproof: %s\nRun \"sentproof --help\" for usage.\n", term.Block(err.Error()))
		return exitUsage
	}
	err = call.Run()
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	if mistakes, ok := errors.AsType[scenario.Mistakes](err); ok {
		fmt.Fprintln(os.Stderr, mistakes) // editors look for a file's name at the start of a line
		return exitUsage
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "sentproof:", term.Block(err.Error()))
		return int(statusOf(err))
	}
	return 0
}

const description = `sentproof proves that an email did its job.

Examples:

	sentproof demo
	sentproof init
	sentproof run acceptance/ --report report
	sentproof explore receipt.yaml
	sentproof inspect welcome.eml
	sentproof diagnose inbox.mbox --log app.log
	sentproof serve --data ./mail

Exit status: 0 complete, 1 partial, 2 wrong call or invalid file, 3 unverified, 4 side effect.`

// release is the version that "make dist" stamps.
var release string

func version() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
