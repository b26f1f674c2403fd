package entrance

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	"github.com/bridle/bridle"
	"github.com/bridle/bridle/client"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/policy"
)

// abilities are what a row may need of an entrance.
var abilities = map[string]string{
	"machine":        "it knows the working directory, the project's root and the symbolic links",
	"noMachine":      "it does not",
	"fields":         "a call may set its own cwd, host and idempotency key",
	"optionalCwd":    "a call need not say where it runs. Elsewhere each call does, and an approval covers that",
	"waits":          "it can wait for people",
	"rewrites":       "it can run a tool on masked arguments",
	"noRewrites":     "it cannot",
	"typed":          "a tool's arguments have types",
	"inputResponses": "a call may carry MCP's inputResponses",
	"mendsText":      "it reads a result that is not UTF-8, with the bad bytes replaced",
	"noMendsText":    "it cannot read one",
	"pieces":         "it reads a long result in pieces, since it passes results on itself",
	"noPieces":       "it refuses an event that is too long, and its caller learns of that",
	"outcomes":       "it reports whether a call succeeded",
}

// An entrance makes one call from the working directory, and reports the result if the call is released.
type entrance struct {
	name string
	call func(context.Context, *agent, step) (answer, error)
	can  string
	// serverOnly says that it cannot open a store.
	serverOnly bool
}

var entrances = []entrance{
	{name: "guard", call: viaGuard, can: "machine fields optionalCwd waits rewrites mendsText outcomes noPieces"},
	{name: "wrap", call: viaWrap, can: "machine fields optionalCwd waits rewrites mendsText typed outcomes pieces"},
	{name: "client", call: viaClient, can: "machine fields optionalCwd waits rewrites mendsText outcomes noPieces", serverOnly: true},
	{name: "cli", call: viaCommand, can: "machine fields optionalCwd waits rewrites noMendsText noPieces"},
	{name: "http", call: viaHTTP, can: "noMachine fields optionalCwd waits rewrites noMendsText outcomes noPieces", serverOnly: true},
	{name: "claude-code", call: viaHook, can: "machine waits rewrites noMendsText outcomes pieces"},
	{name: "codex", call: viaHook, can: "machine waits noRewrites noMendsText pieces"},
	{name: "mcp", call: viaMCP, can: "machine waits rewrites mendsText inputResponses outcomes pieces"},
	{name: "proxy", call: viaProxy, can: "machine waits rewrites outcomes pieces"},
}

func (e entrance) has(needs ...string) bool {
	return !slices.ContainsFunc(needs, func(need string) bool { return !slices.Contains(strings.Fields(e.can), need) })
}

// An answer is what an entrance tells its caller.
type answer struct {
	// ran is the arguments that the tool is given, and nil if the call is refused.
	ran json.RawMessage
	// decision is nil where the entrance does not show it.
	decision *intent.Decision
	// shown is what the model is given as the result. It may be empty if that is the result itself.
	shown string
}

func decided(s step, d intent.Decision) answer {
	switch d.Action {
	case intent.Allow:
		return answer{ran: s.args(), decision: &d}
	case intent.Redact:
		return answer{ran: d.Args, decision: &d}
	}
	return answer{decision: &d}
}

// showing adds what the answer to an event says, in JSON.
func (a answer) showing(observation []byte) answer {
	var seen intent.Observation
	_ = json.Unmarshal(observation, &seen) // What is not one shows nothing.
	a.shown = seen.Text
	return a
}

func openHarness(ctx context.Context, a *agent, s step) (*bridle.Harness, error) {
	if a.remote {
		return bridle.Open(ctx, bridle.Config{Server: a.url, APIKey: a.key, Wait: s.Wait})
	}
	rules, err := policy.Load(a.policy)
	if err != nil {
		return nil, err
	}
	return bridle.Open(ctx, bridle.Config{Policy: rules, Data: a.data, Agent: a.name, Wait: s.Wait})
}

func viaGuard(ctx context.Context, a *agent, s step) (_ answer, err error) {
	h, err := openHarness(ctx, a, s)
	if err != nil {
		return answer{}, err
	}
	defer func() { err = errors.Join(err, h.Close()) }()
	return viaMethods(conversation(ctx, s), h, a, s.anonymous())
}

func conversation(ctx context.Context, s step) context.Context {
	return bridle.WithContext(bridle.WithUser(ctx, s.User), s.context())
}

func viaClient(ctx context.Context, a *agent, s step) (answer, error) {
	c, err := client.New(client.Config{Server: a.url, APIKey: a.key, Wait: s.Wait})
	if err != nil {
		return answer{}, err
	}
	return viaMethods(ctx, c, a, s)
}

// A guarder is a Harness or a Client.
type guarder interface {
	Guard(context.Context, intent.Intent) (intent.Decision, error)
	Observe(context.Context, intent.Event) (intent.Observation, error)
	Report(context.Context, intent.Decision, intent.Outcome) error
}

func viaMethods(ctx context.Context, g guarder, a *agent, s step) (answer, error) {
	d, _ := g.Guard(ctx, s.intent(a)) // The decision holds the error.
	if d.Released() && s.Returns != "" {
		// Whether a result was read or refused shows in the next call's decision.
		seen, _ := g.Observe(ctx, intent.Event{Kind: intent.Result, Session: a.name, User: s.User, Tool: s.Call, Args: s.args(), Text: s.reported()})
		return decided(s, d).showing(encode(seen)), g.Report(ctx, d, s.outcome())
	}
	return decided(s, d), nil
}

// viaWrap gives the tool integers where the arguments are all integers, and otherwise the JSON as it is.
func viaWrap(ctx context.Context, a *agent, s step) (_ answer, err error) {
	h, err := openHarness(ctx, a, s)
	if err != nil {
		return answer{}, err
	}
	defer func() { err = errors.Join(err, h.Close()) }()
	var integers map[string]int64
	if s.RawArgs == "" && json.Unmarshal(s.args(), &integers) == nil {
		return callWrapped(ctx, h, a, s, integers)
	}
	return callWrapped(ctx, h, a, s, s.args())
}

var errTool = errors.New("the tool failed")

func callWrapped[A any](ctx context.Context, h *bridle.Harness, a *agent, s step, args A) (got answer, err error) {
	got.shown, err = bridle.Wrap(h, s.anonymous().intent(a), func(_ context.Context, given A) (string, error) {
		got.ran = encode(given)
		if s.Fails {
			return s.result(), errTool
		}
		return s.result(), nil
	})(conversation(ctx, s), args)
	if errors.Is(err, errTool) && !errors.Is(err, bridle.ErrUnrecorded) {
		return got, nil
	}
	if errors.Is(err, bridle.ErrWithheld) {
		got.shown = err.Error()
		return got, nil
	}
	if refused, ok := errors.AsType[*bridle.RefusedError](err); ok {
		got.decision = &refused.Decision
		return got, nil
	}
	return got, err
}

func viaCommand(ctx context.Context, a *agent, s step) (answer, error) {
	var d intent.Decision
	out, _, err := run(a.command(ctx, s, "guard", "--json"), encode(s.anonymous().intent(a)))
	if err = cmp.Or(err, json.Unmarshal(out, &d)); err != nil {
		return answer{}, err
	}
	if d.Released() && s.Returns != "" {
		out, _, err = run(a.command(ctx, s, "guard", "--json"), s.anonymous().event(a))
	}
	return decided(s, d).showing(out), err
}

func viaHTTP(ctx context.Context, a *agent, s step) (answer, error) {
	var d intent.Decision
	out, err := a.request(ctx, a.key, "/guard?wait="+s.Wait.String(), encode(s.intent(a)))
	if err = cmp.Or(err, json.Unmarshal(out, &d)); err != nil || d.Action == "" { // A problem document is no decision.
		return answer{}, err
	}
	if d.Released() && s.Returns != "" {
		out, err = a.request(ctx, a.key, "/events", s.event(a))
		if err == nil {
			_, err = a.request(ctx, a.key, "/outcomes", encode(object{"record": d.Record, "outcome": s.outcome()}))
		}
	}
	return decided(s, d).showing(out), err
}

// viaHook speaks for the host that the entrance is named after, in a mode in which that does not ask its user.
func viaHook(ctx context.Context, a *agent, s step) (got answer, err error) {
	cwd, err := os.Getwd()
	if err != nil {
		return got, err
	}
	event := object{
		"hook_event_name": "PreToolUse", "permission_mode": "dontAsk", "session_id": a.name, "cwd": cwd,
		"tool_name": s.Call, "tool_input": s.args(),
	}
	out, status, err := run(a.command(ctx, s, "hook", a.entrance.name), encode(event))
	if err != nil || status != 0 {
		return got, err
	}
	var reply struct {
		HookSpecificOutput struct{ UpdatedInput json.RawMessage }
	}
	got.ran = s.args()
	if len(out) > 0 {
		err = json.Unmarshal(out, &reply)
		got.ran = reply.HookSpecificOutput.UpdatedInput
	}
	if got.ran != nil && s.Returns != "" {
		event["hook_event_name"] = "PostToolUse"
		event["tool_response"] = quote(s.result())
		if s.Fails {
			event["hook_event_name"] = "PostToolUseFailure"
			event["error"] = event["tool_response"]
			delete(event, "tool_response")
		}
		out, _, err = run(a.command(ctx, s, "hook", a.entrance.name), encode(event))
		got.shown = replacementIn(out)
	}
	return got, err
}

// replacementIn reads a hook's answer to a result. For Codex that is a reason, whose first sentence says that the call ran.
func replacementIn(answer []byte) string {
	var reply struct {
		Reason             string
		HookSpecificOutput struct{ UpdatedToolOutput string }
	}
	_ = json.Unmarshal(answer, &reply) // With no answer, nothing is replaced.
	return reply.HookSpecificOutput.UpdatedToolOutput + regexp.MustCompile(`^The call ran(\. |.*\n)`).ReplaceAllString(reply.Reason, "")
}

func viaMCP(ctx context.Context, a *agent, s step) (got answer, err error) {
	self, err := os.Executable()
	if err != nil {
		return got, err
	}
	cmd := a.command(ctx, s, "mcp", "--session", a.name)
	cmd.Args = append(cmd.Args, "--", self, mcpServerRole)
	ran := a.state + ".ran"
	cmd.Env = append(cmd.Env, "RETURNS="+s.Returns, "RAN="+ran, "OUTCOME="+string(s.outcome()))
	params := object{"name": s.Call, "arguments": s.args()}
	if s.InputResponses != nil {
		params["inputResponses"] = s.InputResponses
	}
	line, err := exchange(cmd, encode(object{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}))
	var reply struct {
		Result struct {
			Meta    map[string]*intent.Decision `json:"_meta"`
			Content []struct{ Text string }
		}
	}
	if err = cmp.Or(err, json.Unmarshal(line, &reply)); err != nil {
		return got, err
	}
	got.decision = reply.Result.Meta["bridle/decision"]
	for _, part := range reply.Result.Content {
		got.shown += part.Text
	}
	got.ran, err = os.ReadFile(ran)
	if errors.Is(err, os.ErrNotExist) {
		return got, nil
	}
	return got, errors.Join(err, os.Remove(ran))
}

const mcpServerRole = "mcp-server"

// serveMCP answers one call with $RETURNS and $OUTCOME, and leaves its arguments in the file $RAN.
func serveMCP() error {
	var call struct {
		ID     json.RawMessage
		Params struct{ Arguments json.RawMessage }
	}
	if err := json.NewDecoder(os.Stdin).Decode(&call); errors.Is(err, io.EOF) {
		return nil
	} else if err != nil {
		return err
	}
	if err := os.WriteFile(os.Getenv("RAN"), call.Params.Arguments, 0o600); err != nil {
		return err
	}
	content := object{"type": "text", "text": quote(expand(os.Getenv("RETURNS")))}
	result := object{"content": []object{content}, "isError": os.Getenv("OUTCOME") == string(intent.Failed)}
	fmt.Printf("%s\n", encode(object{"jsonrpc": "2.0", "id": call.ID, "result": result}))
	_, err := io.Copy(io.Discard, os.Stdin)
	return err
}

// run gives a command its whole input. Status 2, with which bad input ends, is no error.
func run(cmd *exec.Cmd, input []byte) (out []byte, status int, err error) {
	var stderr bytes.Buffer
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), &stderr
	out, err = cmd.Output()
	status = cmd.ProcessState.ExitCode()
	if err != nil && status != 2 {
		return nil, status, fmt.Errorf("%w: %s", err, &stderr)
	}
	return out, status, nil
}

// exchange sends a command one line, and keeps its input open until it has answered with one.
func exchange(cmd *exec.Cmd, line []byte) ([]byte, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := cmp.Or(inErr, outErr, cmd.Start()); err != nil {
		return nil, err
	}
	_, writeErr := in.Write(append(line, '\n'))
	reply, readErr := bufio.NewReader(out).ReadBytes('\n')
	if err := errors.Join(writeErr, readErr, in.Close(), cmd.Wait()); err != nil {
		return nil, fmt.Errorf("%w: %s", err, &stderr)
	}
	return reply, nil
}
