// Resumes the runs on its standard input, as a process that has seen nothing of them.

import { json } from "node:stream/consumers";
import { drivers } from "./drivers.js";
import type { Script } from "./models.js";
import { Chat } from "./site.js";

const ends = [];
for (const [driver, name, script, saved] of (await json(process.stdin)) as [string, string, Script, string][]) {
  const chat = new Chat(name);
  await drivers[driver].resume(chat, script, saved);
  ends.push({ ran: chat.ran, prompts: chat.prompts, actions: await chat.actions() });
}
console.log(JSON.stringify(ends));
