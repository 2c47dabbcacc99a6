// Command freqcap runs the frequency-cap service, and talks to one that is running.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"regexp"
	"syscall"

	"github.com/alecthomas/kong"
)

// cli has a field for each command. A command's Run may take a context.Context and a *terminal.
type cli struct {
	Serve serveCmd `cmd:"" group:"Service" help:"Run the service."`
	Demo  demoCmd  `cmd:"" group:"Service" help:"Run the console on a week of generated traffic."`

	Consume decideCmd `cmd:"" group:"Decisions" help:"Ask whether something may happen, and charge it if so."`
	Peek    decideCmd `cmd:"" group:"Decisions" help:"Get the answer that consume would give, and charge nothing."`
	Record  decideCmd `cmd:"" group:"Decisions" help:"Charge something that happened anyway, even past the limit."`
	Settle  decideCmd `cmd:"" group:"Decisions" help:"Correct the cost of a consume, and end its concurrency holds."`
	Refund  decideCmd `cmd:"" group:"Decisions" help:"Give a consume back."`
	Reset   decideCmd `cmd:"" group:"Decisions" help:"Clear a request's counters in some policies."`

	Apply    applyCmd    `cmd:"" group:"Policies" help:"Show the difference that a policy file makes, and apply it."`
	Export   exportCmd   `cmd:"" group:"Policies" help:"Print the policies as a file that apply reads."`
	Policies policiesCmd `cmd:"" group:"Policies" help:"List, compare, restore and delete policies."`
	Test     testCmd     `cmd:"" group:"Policies" help:"Run policy tests, with no server."`
	Backtest backtestCmd `cmd:"" group:"Policies" help:"Show whom a draft would have refused of recorded traffic, against today."`
	Replay   replayCmd   `cmd:"" group:"Policies" help:"Show what policies would have refused of past events, with no server."`
	Schema   schemaCmd   `cmd:"" group:"Policies" help:"Print the JSON Schema of policy files."`

	Explain   explainCmd   `cmd:"" group:"Support" help:"Show how a subject or another key stands, and why it was refused."`
	Overrides overridesCmd `cmd:"" group:"Support" help:"Give single keys their own limits."`
	Bans      bansCmd      `cmd:"" group:"Support" help:"List, set and lift bans."`
	Counters  countersCmd  `cmd:"" group:"Support" help:"Look at or clear one key's counter."`
	History   historyCmd   `cmd:"" group:"Support" help:"Show who changed what, when and why."`
	Erase     eraseCmd     `cmd:"" group:"Support" help:"Forget one subject."`

	Report   reportCmd   `cmd:"" group:"Abuse and audits" help:"Show who is refused most, sits at the cap, fans out or refunds."`
	Audits   auditsCmd   `cmd:"" group:"Abuse and audits" help:"See what the scheduled audits found, or run one."`
	Webhooks webhooksCmd `cmd:"" group:"Abuse and audits" help:"Choose where alerts are sent."`

	Keys       keysCmd       `cmd:"" group:"Operations" help:"Create, list and revoke API keys."`
	Import     importCmd     `cmd:"" group:"Operations" help:"Load past events into the durable policies."`
	Migrate    migrateCmd    `cmd:"" group:"Operations" help:"Look at, update or repair the database schema."`
	Completion completionCmd `cmd:"" group:"Operations" help:"Print the script that completes commands in bash, zsh or fish."`
	Version    versionCmd    `cmd:"" group:"Operations" help:"Print the version."`
}

// exitStatus is an error that ends the program with this status, and prints nothing.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

const exitError = 2

// urlLogin matches the user and password of a URL, which a usage error must not repeat.
var urlLogin = regexp.MustCompile(`://\S*@`)

func main() {
	paceCollector()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second signal ends the program at once.
	context.AfterFunc(ctx, stop)
	os.Exit(run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

// run carries out a command line, and returns the exit status.
func run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	helped := false
	parser := kong.Must(&cli{},
		kong.Name("freqcap"),
		kong.Description("Caps how often anybody may do anything: exactly, and without forgetting."),
		kong.DefaultEnvars("FREQCAP"),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true}),
		kong.Writers(stdout, stderr),
		kong.Exit(func(int) { helped = true }),
		kong.BindTo(ctx, (*context.Context)(nil)),
	)
	if len(args) == 0 {
		args = []string{"--help"}
	}
	t := newTerminal(stdin, stdout, stderr)
	if args[0] == completeWord {
		complete(t, parser.Model.Node, args[1:])
		return 0
	}
	command, err := parser.Parse(args)
	switch {
	case helped:
		return 0
	case err != nil:
		err = fmt.Errorf("%s (--help shows the usage)", urlLogin.ReplaceAllString(err.Error(), "://…@"))
	default:
		err = command.Run(t)
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	if err = errors.Join(err, t.failed); err != nil {
		t.complain(err)
		return exitError
	}
	return 0
}
