// What the examples in the docs take from the program around them.

import { agentsModel as agents, aiModel as ai, GraphModel, type Script } from "./models.js";

export { sign as untilSigned } from "./site.js";

const script: Script = [[["refund", { amount: 50 }]]];
export const aiModel = ai(script);
export const agentsModel = agents(script);
export const chatModel = new GraphModel(script);
