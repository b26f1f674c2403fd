// The first message is the compiled engine, and is answered once that runs. Each later one is
// a policy and a session, and is answered with a report.
import "./wasm_exec.js";

/** @param {MessageEvent<WebAssembly.Module>} first */
onmessage = (first) => {
  const go = new Go();
  void go.run(new WebAssembly.Instance(first.data, go.importObject));
  /** @param {MessageEvent<import("./engine.js").Texts>} next */
  onmessage = (next) => postMessage(JSON.parse(judge(next.data.policy, next.data.session)));
  postMessage(null);
};
