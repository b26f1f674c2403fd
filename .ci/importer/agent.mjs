// A program that has the npm package and nothing else, for .ci/install.
import { createHarness } from "@bridle/bridle";

const harness = createHarness({ policy: "guard.yaml" });
const small = await harness.guard({ tool: "order.refund", args: { order: "A-1", amount: 40 } });
const large = await harness.guard({ tool: "order.refund", args: { order: "A-2", amount: 1250 } });
console.log(small.action, large.action, harness.audit.verify().ok);
