// One process runs every test, since loading the frameworks takes longer than the tests do.

import "./shared.test.js";
import "./ai.test.js";
import "./openai-agents.test.js";
import "./langgraph.test.js";
import "./langchain.test.js";
