import dataclasses
import enum
import functools
import inspect
from collections import OrderedDict
from datetime import date
from decimal import Decimal
from pathlib import PurePosixPath
from uuid import UUID

import pydantic
import pytest
from conftest import Sent

from bridle_client import Harness, HarnessBlocked, session
from bridle_client.types import Json

CARD, MASK = "4242 4242 4242 4242", "[REDACTED:card]"
harness = Harness()


@harness.wrap_tool("case.note")
def echo(value: Json, text: str = "") -> Json:
    """Returns its value."""
    return value


def test_every_kind_of_parameter_is_judged_and_masked(sent: Sent) -> None:
    @harness.wrap_tool("case.note")
    def note(a: str, /, b: str, c: str = CARD, *more: str, d: int = 4, **rest: str) -> Json:
        return a, b, c, more, d, rest

    assert note(CARD, b="b") == (MASK, "b", MASK, (), 4, {})
    assert note("a", "b", "c", CARD, e=CARD) == ("a", "b", "c", (MASK,), 4, {"e": MASK})
    assert sent["/guard"][1]["args"] == {"a": "a", "b": "b", "c": "c", "more": [CARD], "d": 4, "e": CARD}
    for name in ("a", "more"):
        with pytest.raises(HarnessBlocked, match=f"args.{name} is both"):
            note("a", "b", **{name: "other"})  # type: ignore[arg-type]


def test_a_receiver_and_what_is_named_unjudged_are_passed_on(sent: Sent) -> None:
    class Desk:
        @harness.wrap_tool("case.note", unjudged=["context"], per_call=lambda args: {"id": args["context"].name})
        def note(self, context: PurePosixPath, text: str) -> Json:
            return self, context

        @classmethod
        @harness.wrap_tool("case.note")
        def open(cls, text: str) -> Json:
            return cls

        @staticmethod
        @harness.wrap_tool("case.note")
        def sort(cls: str) -> str:
            return cls

    class Branch(Desk):
        pass

    desk, context = Branch(), PurePosixPath("c1")
    assert desk.note(context, "a") == (desk, context)
    assert Branch.open("b") is Branch
    assert Desk.sort(CARD) == MASK
    assert [body["args"] for body in sent["/guard"]] == [{"text": "a"}, {"text": "b"}, {"cls": CARD}]
    assert sent["/guard"][0]["id"] == "c1"


def test_options_cannot_rename_a_tool() -> None:
    options: Json = {"tool": "order.lookup"}
    with pytest.raises(HarnessBlocked) as refused:
        harness.wrap_tool("db.drop", per_call=lambda _: options)(lambda: None)()
    assert refused.value.code == "no_rule_matched"


def test_a_wrapper_looks_like_its_tool_to_a_framework() -> None:
    assert (echo.__name__, echo.__doc__) == ("echo", "Returns its value.")
    assert list(inspect.signature(echo).parameters) == ["value", "text"]
    assert pydantic.TypeAdapter(echo).json_schema()["properties"]["text"]["type"] == "string"
    assert harness.wrap_tool("case.note")(functools.partial(lambda a, b: a + b, "a"))(CARD) == "a" + MASK


def test_a_misuse_fails_where_the_tool_is_defined() -> None:
    with pytest.raises(TypeError, match="takes the tool's name"):
        harness.wrap_tool(echo)  # type: ignore[arg-type]
    with pytest.raises(TypeError, match="no 'context'"):
        harness.wrap_tool("case.note", unjudged=["context"])(echo)
    with pytest.raises(TypeError, match="below @staticmethod"):
        harness.wrap_tool("case.note")(staticmethod(echo))


class Priority(enum.Enum):
    HIGH = 1


@dataclasses.dataclass(frozen=True, slots=True)
class Line:
    cents: int
    notes: list[str]

    def __post_init__(self) -> None:
        object.__setattr__(self, "cents", self.cents * 100)


class Ticket(pydantic.BaseModel, extra="allow", frozen=True):
    body: str = pydantic.Field(alias="Body")
    urgent: bool = False
    tags: list[str] = []

    def model_post_init(self, _: object) -> None:
        self.tags.append("new")


@pytest.mark.parametrize("text", ["", CARD])
def test_values_keep_their_types(text: str, sent: Sent) -> None:
    numbers = [2**70, 1.0, 1e22, True, Decimal("19.90"), Decimal("0.1000000000000000000000000000001")]
    value = [*numbers, (1, None), Priority.HIGH, date(2031, 5, 13), UUID(int=1), PurePosixPath("a/b"), Line(2, [])]
    assert repr(echo(value, text)) == repr(value)
    assert sent["/guard"][0]["args"]["value"] == [
        *[2**70, 1, 1e22, True, 19.9, numbers[-1], [1, None], 1, "2031-05-13", str(UUID(int=1)), "a/b"],
        {"cents": 200, "notes": []},
    ]


def test_masks_reach_into_objects_and_leave_the_callers_alone() -> None:
    line, ticket = Line(2, [CARD]), Ticket.model_validate({"Body": CARD, "more": CARD})
    new_line, new_ticket, keyed = echo([line, ticket, {CARD: 1}])
    assert (type(new_line), new_line.cents, new_line.notes, keyed) == (Line, 200, [MASK], {MASK: 1})
    assert new_ticket.model_dump(exclude_unset=True) == {"body": MASK, "more": MASK}
    assert (line.notes, ticket.body) == ([CARD], CARD)
    assert new_ticket.tags == ["new"]
    assert new_ticket.tags is not ticket.tags
    assert echo(pydantic.RootModel[list[str]]([CARD])).root == [MASK]
    with pytest.raises(HarnessBlocked, match="cannot take the masked arguments"):
        echo(PurePosixPath(CARD))


def test_a_model_is_judged_by_its_fields_however_it_iterates() -> None:
    class Pairs(pydantic.RootModel[list[tuple[str, str]]]):
        def __iter__(self) -> Json:
            return iter(self.root)

    assert echo(Pairs([("note", CARD), ("note", "")])).root == [("note", MASK), ("note", "")]


@dataclasses.dataclass
class Hiding:
    def __post_init__(self) -> None:
        self.hidden = "never judged"


class Cents:
    def __set__(self, owner: object, units: int) -> None:
        vars(owner)["amount"] = units * 100


@dataclasses.dataclass
class Converting:
    amount: Json = Cents()


def cycle() -> Json:
    items: list[Json] = []
    items += [items, items]
    return items


BAD = [float("nan"), Decimal("Infinity"), Decimal("sNaN"), b"", {1}, {1: 1}, "\ud83d", {"\ud83d": 1}, OrderedDict()]
TWO_BODIES = Ticket.model_validate({"Body": "one", "body": "another"})


@pytest.mark.parametrize(
    "value", [*BAD, object(), iter(""), Line, Hiding(), Converting(1), TWO_BODIES, cycle()], ids=type
)
def test_what_json_would_alter_is_refused_by_its_place(value: Json, sent: Sent) -> None:
    with pytest.raises(HarnessBlocked, match=r"args\.value\[0\]") as refused:
        echo([value])
    with pytest.raises(HarnessBlocked, match=r"args\.value\[0\]"):
        harness.guard("case.note", {"value": [value]})
    assert (refused.value.code, sent["/guard"]) == ("bad_input", [])


def test_a_generators_items_stay_in_the_session_that_it_was_judged_in(sent: Sent) -> None:
    @harness.wrap_tool("order.lookup")
    def pages() -> Json:
        yield from "ab"

    reading = pages()
    next(reading)
    with session("another"):
        list(reading)
    assert [body.get("session") for body in sent["/guard"] + sent["/events"]] == [None, None, None]


def test_a_call_and_its_result_are_in_the_current_session(sent: Sent) -> None:
    with session("s1"):
        echo(1)
    echo(2)
    assert [body.get("session") for body in sent["/guard"] + sent["/events"]] == ["s1", None, "s1", None]
