// Where the bridle binary is.

import { builtin } from "./machine.js";

/** The package that carries the binary is an optional dependency, of which npm installs this platform's. */
export function platformPackage(): string {
  return `@bridle/bridle-${globalThis.process.platform}-${globalThis.process.arch}`;
}

/** Returns the binary that is named, else the one installed with this package, else the one on the path, if any. */
export function findBinary(named: string | undefined): string | undefined {
  const { env, platform } = globalThis.process;
  const file = platform === "win32" ? "bridle.exe" : "bridle";
  const name = named || env.BRIDLE_BINARY || installed(file) || file;
  const { basename, delimiter, isAbsolute, join } = builtin("node:path");
  if (basename(name) !== name) return name;
  // The system's own search may take a file from the working directory, where an agent could have put it.
  const folders = (env.PATH ?? "").split(delimiter).filter((folder) => isAbsolute(folder));
  return folders.map((folder) => join(folder, name)).find(runnable);
}

function installed(file: string): string | undefined {
  try {
    const here = import.meta.url ?? __filename; // A bundle in CommonJS has just the second.
    return builtin("node:module").createRequire(here).resolve(`${platformPackage()}/${file}`);
  } catch {
    return undefined;
  }
}

function runnable(path: string): boolean {
  const { accessSync, constants, statSync } = builtin("node:fs");
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
