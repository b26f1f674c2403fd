// wasm_exec.js comes from the Go distribution when the folder is built.
export {};

declare global {
  class Go {
    importObject: WebAssembly.Imports;
    run(instance: WebAssembly.Instance): Promise<void>;
  }
  /** Set by ../wasm once it runs. It returns a report as JSON. */
  function judge(policy: string, session: string): string;
}
