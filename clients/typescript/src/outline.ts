// A JSON Schema for the Zod schemas that give none: those of Zod 3, Zod 4.0 and 4.1, and Zod Mini.

import type { JsonObject } from "./json.js";

interface Zod {
  _def?: Definition;
  _zod?: { def: Definition; values?: Set<unknown>; optin?: string };
  description?: string;
  isOptional?: () => boolean;
}

/** Where the versions differ, the first of a pair is Zod 3's. */
interface Definition {
  typeName?: string;
  type: Zod | string;
  element?: Zod;
  schema?: Zod;
  in: Zod;
  innerType: Zod;
  valueType: Zod;
  options: Zod[];
  shape: (() => Record<string, Zod>) | Record<string, Zod>;
  values?: unknown;
  value?: unknown;
  effect?: { type: string };
  getter: () => Zod;
}

/**
 * Returns a type's fields, their kinds and their choices, or nothing if it is not Zod's. Bounds and formats are left out,
 * and what is not known takes anything, since the type itself checks each value too. `within` are the types around it.
 */
export function outline(type: object, within: object[] = []): JsonObject | undefined {
  const { _zod, _def, description } = type as Zod;
  const def = _zod?.def ?? _def;
  if (!def) return undefined;
  if (within.includes(type) || within.length > 32) return {};
  const of = (part: unknown) => outline(part as object, [...within, type]) ?? {};
  return { ...kindOf(type, def, of), ...(description ? { description } : {}) };
}

function kindOf({ _zod }: Zod, def: Definition, of: (part: unknown) => JsonObject): JsonObject {
  const kind = def.typeName?.replace(/^Zod/, "").toLowerCase() ?? String(def.type);
  switch (kind) {
    case "string":
    case "number":
    case "boolean":
    case "null":
      return { type: kind };
    case "literal":
    case "enum":
    case "nativeenum": {
      const choices = _zod?.values ?? (kind === "literal" ? [def.value] : Object.values(def.values as object));
      return { enum: [...choices].filter((choice) => choice !== undefined) } as JsonObject;
    }
    case "array":
      return { type: "array", items: of(def.element ?? def.type) };
    case "record":
      return { type: "object", additionalProperties: of(def.valueType) };
    case "object": {
      const fields = Object.entries(typeof def.shape === "function" ? def.shape() : def.shape);
      const properties = Object.fromEntries(fields.map(([name, field]) => [name, of(field)]));
      return {
        type: "object",
        properties,
        required: fields.filter(([, field]) => !optional(field)).map(([name]) => name),
      };
    }
    case "union":
    case "discriminatedunion":
      return { anyOf: def.options.map(of) };
    case "nullable":
      return { anyOf: [of(def.innerType), { type: "null" }] };
    case "optional":
    case "default":
    case "readonly":
      return of(def.innerType);
    case "branded":
      return of(def.type);
    case "effects":
      return def.effect?.type === "preprocess" ? {} : of(def.schema);
    case "pipeline":
    case "pipe":
      return of(def.in);
    case "lazy":
      return of(def.getter());
    default:
      return {};
  }
}

function optional(field: Zod): boolean {
  if (field._zod) return field._zod.optin !== undefined;
  try {
    return field.isOptional?.() ?? true;
  } catch {
    return true; // Its check is async.
  }
}
