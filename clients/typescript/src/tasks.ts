// The types of tasks' inputs and outputs. They are reached through Standard Schema, so no library is imported.

import { HarnessError } from "./errors.js";
import type { Answers, CallOptions } from "./http.js";
import type { JsonObject } from "./json.js";
import { builtin } from "./machine.js";
import type { Run } from "./types.js";

type Step = PropertyKey | { readonly key: PropertyKey };
type Parsed<T> =
  | { readonly value: T; readonly issues?: undefined }
  | { readonly issues: readonly { readonly message: string; readonly path?: readonly Step[] | undefined }[] };

/** A schema of Zod 4.2 or later, or of any library that has Standard Schema and Standard JSON Schema. */
export interface Schema<T = unknown> {
  readonly "~standard": {
    readonly validate: (value: unknown) => Parsed<T> | Promise<Parsed<T>>;
    readonly jsonSchema: { readonly input: (options: { readonly target: "draft-2020-12" }) => object };
  };
}

export interface RunOptions<T> extends CallOptions {
  /** The type of the result's `value`. With no server, an answer that it refuses is sent back for repair. */
  output?: Schema<T> | undefined;
}

/** A run, and if it completed, its output as its type has parsed it. */
export type RunResult<T> = Run & ({ ok: true; value: T } | { ok: false; value?: undefined });

export class TaskTypes {
  /** The types that the spec's tasks have turned out to name, by side and task. */
  readonly #named = new Map<string, Schema>();

  /** `spec` is the spec's path, from which a name such as `./models.js:Triage` starts. */
  constructor(
    private readonly given: Record<string, Schema> = {},
    private readonly spec = "",
  ) {}

  /** Returns what answers the child's questions, for a request that may want its own type of output. */
  answers(wanted?: Schema): Answers {
    return {
      type: ({ task, side, name }) => {
        const found = typeof name === "string" ? this.#find(name) : wanted;
        if (found && name) this.#named.set(`${side} ${task}`, found);
        return found && jsonSchema(found, String(name ?? "output"));
      },
      fit: async ({ task, output }) => {
        for (const type of new Set([this.#named.get(`output ${task}`), wanted])) {
          const parsed = await type?.["~standard"].validate(output);
          if (parsed?.issues) return problem(parsed);
        }
        return "";
      },
    };
  }

  async checkInput(task: string, input: unknown): Promise<void> {
    const parsed = await this.#named.get(`input ${task}`)?.["~standard"].validate(input);
    if (parsed?.issues) throw new HarnessError("bad_input", `the input does not fit its type: ${problem(parsed)}`);
  }

  async result<T>(run: Run, wanted?: Schema<T>): Promise<RunResult<T>> {
    if (run.status !== "completed") return { ...run, ok: false };
    const type = wanted ?? this.#named.get(`output ${run.task}`);
    const parsed = type ? await type["~standard"].validate(run.output) : { value: run.output };
    if (!parsed.issues) return { ...run, ok: true, value: parsed.value as T };
    throw new HarnessError("validation_failed", `the output does not fit its type: ${problem(parsed)}`, { run });
  }

  /** It returns nothing for a name that is left to the spec's own `schemas` folder. */
  #find(name: string): Schema | undefined {
    const colon = name.lastIndexOf(":");
    const [file, member] = [name.slice(0, Math.max(colon, 0)), name.slice(colon + 1)];
    const key = [name, member].find((key) => Object.hasOwn(this.given, key));
    if (key === undefined && !/^\.\.?\//.test(file)) return undefined;
    const require = builtin("node:module").createRequire(builtin("node:path").resolve(this.spec));
    const found = key === undefined ? require(file)[member] : this.given[key];
    if (!found) throw new TypeError(`the spec names the type ${name}, which is undefined`);
    return found;
  }
}

/** It describes what the type parses, since that is what the model and the caller write. */
function jsonSchema(type: Schema, name: string): JsonObject {
  const convert = type["~standard"]?.jsonSchema;
  if (!convert) throw new TypeError(`the type ${name} gives no JSON Schema; use a schema of Zod 4.2 or later`);
  return convert.input({ target: "draft-2020-12" }) as JsonObject;
}

function problem({ issues = [] }: Parsed<unknown>): string {
  const name = (step: Step) => String(typeof step === "object" ? step.key : step);
  const problems = issues.map(({ path = [], message }) => `${path.map(name).join(".") || "(root)"}: ${message}`);
  return problems.join("; ") || "(root): does not fit its type";
}
