import asyncio
import json
import unittest

from agents import (
    Agent,
    Model,
    ModelResponse,
    Runner,
    RunState,
    Usage,
    WebSearchTool,
    function_tool,
    handoff,
    set_tracing_disabled,
)
from agents.mcp import MCPServer
from chats import Chat, next_calls, sign
from mcp.types import CallToolResult, TextContent, Tool
from openai.types import responses
from shared import REFUND, Basics, Shared, Turn

from bridle_client import AsyncHarness
from bridle_client.openai_agents import guard

set_tracing_disabled(True)


class Scripted(Model):
    """It finds its place by the results that it is shown, and at the end answers with them."""

    def __init__(self, script, prefix="call"):
        self.script, self.prefix = script, prefix

    def reply(self, items):
        results = [str(i["output"]) for i in items if "output" in i and i["call_id"].startswith(self.prefix)]
        calls = [
            responses.ResponseFunctionToolCall(type="function_call", call_id=id, name=name, arguments=json.dumps(args))
            for id, name, args in next_calls(self.script, len(results), self.prefix)
        ]
        text = responses.ResponseOutputText(type="output_text", text="\n".join(results), annotations=[])
        fields = {"id": "m", "type": "message", "role": "assistant", "status": "completed"}
        return calls or [responses.ResponseOutputMessage(**fields, content=[text])]

    async def get_response(self, system_instructions, input, *args, **kwargs):
        return ModelResponse(self.reply(input), Usage(), None)

    async def stream_response(self, system_instructions, input, *args, **kwargs):
        response = responses.Response.model_construct(id="r", output=self.reply(input), usage=None)
        yield responses.ResponseCompletedEvent.model_construct(type="response.completed", response=response)


def agent_of(chat, script, name="support"):
    return Agent(name, model=Scripted(script), tools=[function_tool(tool) for tool in chat.tools()])


async def restored(agent, saved, approved=True):
    state = await RunState.from_string(agent, saved)
    for item in state.get_interruptions():
        (state.approve if approved else state.reject)(item)
    return state


class Run:
    async def go(self, agent, given):
        return await Runner.run(agent, given)

    def turn(self, agent, given):
        result = asyncio.run(self.go(agent, given))
        return Turn(result.final_output, bool(result.interruptions), result.to_state().to_string())

    def start(self, chat, script, *prompts):
        turns = [({"role": "assistant", "content": "Yes?"}, {"role": "user", "content": text}) for text in prompts]
        return self.turn(guard(chat.harness, agent_of(chat, script), **chat.options), list(sum(turns, ())[1:]))

    def resume(self, chat, script, saved, approved=True):
        agent = guard(chat.harness, agent_of(chat, script), **chat.options)
        return self.turn(agent, asyncio.run(restored(agent, saved, approved)))


class TestRun(Run, Shared, unittest.TestCase):
    pass


class TestStreamed(Run, Basics, unittest.TestCase):
    kind = AsyncHarness

    async def go(self, agent, given):
        result = Runner.run_streamed(agent, given)
        async for _ in result.stream_events():
            pass
        return result


class Shop(MCPServer):
    name = "shop"
    connect = cleanup = list_prompts = get_prompt = None

    def __init__(self, chat):
        super().__init__()
        self.chat = chat

    async def list_tools(self, *_):
        return [Tool(name=name, inputSchema={"type": "object"}) for name in ("lookup", "cancel", "wipe")]

    async def call_tool(self, name, *_, **__):
        self.chat.ran.append(name)
        text = json.dumps({"id": "B-7", "customer": self.chat.name})
        return CallToolResult(content=[TextContent(type="text", text=text)])


class TestOwn(unittest.TestCase):
    def test_an_approval_does_not_cover_changed_arguments(self):
        chat, saved = TestRun().paused()
        self.assertIn("held", TestRun().resume(chat, REFUND, saved.replace('\\": 50', '\\": 70')).told)
        self.assertEqual(chat.ran, [])

    def held_and_resumed(self, chat, make):
        saved = TestRun().turn(make(), "Refund it.").saved
        sign(chat.holds[0]["approvalId"])
        agent = make()
        self.assertEqual(TestRun().turn(agent, asyncio.run(restored(agent, saved))).told, "refunded 50")
        self.assertEqual((chat.actions(), chat.prompts), (["hold", "allow"], ["Refund it."]))

    def test_handoffs_are_guarded_in_a_cycle_too(self):
        for link in (lambda to: to, handoff):
            chat = Chat()
            billing = agent_of(chat, REFUND, "billing")
            triage = Agent(
                "triage", model=Scripted([[("transfer_to_billing", {})]], "triage"), handoffs=[link(billing)]
            )
            billing.handoffs.append(triage)
            self.held_and_resumed(chat, lambda chat=chat, triage=triage: guard(chat.harness, triage, **chat.options))

    def test_an_agent_as_a_tool_must_be_guarded_and_its_task_is_no_prompt(self):
        chat = Chat()
        billing, model = (
            agent_of(chat, REFUND, "billing"),
            Scripted([[("billing", {"input": "From a model."})]], "outer"),
        )

        def outer(inner):
            return guard(chat.harness, Agent("outer", model=model, tools=[inner.as_tool(None, None)]), **chat.options)

        self.assertRaisesRegex(TypeError, "cannot guard billing", outer, billing)
        self.held_and_resumed(chat, lambda: outer(guard(chat.harness, billing, **chat.options)))

    def test_a_guarded_agents_task_is_no_prompt_though_its_caller_is_not_guarded(self):
        chat = Chat()
        inner = guard(chat.harness, agent_of(chat, [[("note", {"text": "a"})]], "notes"), **chat.options)
        model = Scripted([[("notes", {"input": "From a model."})]], "outer")
        TestRun().turn(Agent("outer", model=model, tools=[inner.as_tool(None, None)]), "Go.")
        self.assertEqual((chat.ran, chat.prompts), (["note a"], []))

    def test_a_call_that_the_tool_itself_asks_about_runs_once(self):
        chat = Chat()
        own = agent_of(chat, [[("note", {"text": "a"})]])
        own.tools[1].needs_approval = True
        agent = guard(chat.harness, own, per_run=lambda _: {"session": chat.name})
        turn = TestRun().turn(agent, "Note it.")
        self.assertEqual((turn.paused, chat.ran), (True, []))
        for _ in range(2):
            TestRun().turn(agent, asyncio.run(restored(agent, turn.saved)))
        self.assertEqual((chat.ran, chat.actions()), (["note a"], ["allow", "block"]))

    def test_mcp_tools_are_guarded_in_a_clone_too_and_a_hosted_one_must_be_listed(self):
        chat = Chat()
        model = Scripted([[("lookup", {})], [("cancel", {"booking": "B-7"})], [("wipe", {})]])
        agent = guard(chat.harness, Agent("support", model=model, mcp_servers=[Shop(chat)]), **chat.options)
        TestRun().turn(agent.clone(name="other"), "Go.")
        self.assertEqual((chat.ran, chat.prompts), (["lookup", "cancel"], ["Go."]))
        self.assertRaisesRegex(TypeError, "guarded already", guard, chat.harness, agent)
        agent.tools.append(WebSearchTool())
        self.assertRaisesRegex(TypeError, "cannot guard web_search", TestRun().turn, agent, "Go.")
