// Does the steps of ../../scenarios, one to a line.

import * as bridle from "@bridle/bridle";
import { sshKey } from "@bridle/bridle/ssh";

interface Order extends bridle.Config, Record<"do" | "sshKey" | "id" | "agent" | "action" | "task", string> {
  waitMs?: number;
  explain?: boolean;
  within?: bridle.Conversation;
  from?: string;
  child?: bridle.LocalConfig & { policy: string };
  intent: bridle.Intent;
  event: bridle.AgentEvent;
  decision: bridle.Decision;
  outcome: bridle.Outcome;
  execution: bridle.Execution;
  proposal: bridle.Proposal;
  verdict: bridle.Verdict;
  request: bridle.Approval;
  change: bridle.Change;
  status: never;
  reason?: string;
  fails?: string;
  returns: unknown;
  input: unknown;
  output: unknown;
  correction: unknown;
}

class ToolFailure extends Error {}

/** A child for each working directory, since a harness keeps the one that it was made in. */
const children = new Map<string, bridle.Harness>();

function withChild(config: NonNullable<Order["child"]>): bridle.Harness {
  const harness = children.get(process.cwd()) ?? bridle.createHarness({ ...config, retries: 0 });
  children.set(process.cwd(), harness);
  return harness;
}

function perform(o: Order, ran: object[]): Promise<unknown> {
  const { server, apiKey, timeoutMs, retries = 0 } = o;
  if (o.from) process.chdir(o.from);
  const harness = o.child ? withChild(o.child) : bridle.createHarness({ server, apiKey, timeoutMs, retries });
  const intent = { ...o.within, ...o.intent };
  const steps: Record<string, () => Promise<unknown>> = {
    call() {
      const { tool, args = {}, ...options } = intent;
      const fn = (args: object) => {
        ran.push(args);
        if (o.fails) throw new ToolFailure(o.fails);
        return o.returns;
      };
      return harness.wrapTool(tool, fn, { ...options, waitMs: o.waitMs })(args);
    },
    async answer() {
      const signed = await bridle.signApproval(o.request, o.verdict, sshKey(o.sshKey), o);
      return harness[o.verdict](o.request.id, signed);
    },
    async answerChange() {
      const stepUp = await bridle.signPolicyChangeStepUp(o.change, o.verdict, sshKey(o.sshKey), o);
      return harness[`${o.verdict}PolicyChange`](o.change.id, stepUp);
    },
    guard: () => harness.guard(intent, o),
    check: () => harness.check(intent, o),
    observe: () => harness.observe({ ...o.within, ...o.event }),
    report: () => harness.report(o.decision, o.outcome),
    execute: () => harness.execute({ ...o.within, ...o.execution }),
    inEffect: () => harness.policiesInEffect(o.action),
    approvals: () => harness.approvals(o.status),
    approval: () => harness.approval(o.id),
    propose: () => harness.proposePolicyChange(o.proposal),
    changes: () => harness.policyChanges(o.status),
    freeze: () => harness.freeze(o.agent, o.reason),
    unfreeze: () => harness.unfreeze(o.agent, o.reason),
    snapshot: () => harness.snapshot(),
    runTask: () => harness.runTask(o.task, o.input),
    getRun: () => harness.getRun(o.id),
    validate: () => harness.validate({ task: o.task, input: o.input, output: o.output }),
  };
  return steps[o.do]();
}

function describe(error: unknown): object {
  if (error instanceof ToolFailure) return { name: "ToolFailure", message: error.message };
  if (error instanceof bridle.HarnessError) return { ...error, message: error.message, failure: undefined };
  throw error;
}

// Node's readline would also end a line at U+2028.
let pending = "";
for await (const part of process.stdin.setEncoding("utf8")) {
  pending += part;
  if (!pending.endsWith("\n")) continue;
  const ran: object[] = [];
  const result = await perform(bridle.parseJSON(pending) as unknown as Order, ran).then(
    (value) => ({ value }),
    (error) => ({ error: describe(error) }),
  );
  pending = "";
  console.log(bridle.stringifyJSON({ ...result, ran }));
}
