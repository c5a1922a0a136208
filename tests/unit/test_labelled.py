"""Labelled files as spreadsheets save them."""

import csv

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from msgspec import Struct

from turnstream.contract.errors import InvalidInput
from turnstream.inputs.labelled import read_labelled
from turnstream.intent.evaluate import read_conversations


class Row(Struct):
    text: str
    intent: str | None
    relevant: tuple[str, ...] = ()


@pytest.fixture
def saved(tmp_path):
    def save(content, name="labelled.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    "content",
    [
        'text,intent\n"退款, please",refund\nnone,\n',
        '\ufeffText,Intent\r\n"退款, please",refund\r\n,\r\nnone,NULL\r\n',
        "sep=;\nid;Label;Query\n1;refund;退款, please\n2;;none\n",
        "My labels\t\n\ntext\tintent\t\n退款, please\t refund \t\nnone\n",
        '```csv\ntext,intent\n"退款, please",refund\nnone,\n```\n',
        '文本,意图\r"退款, please",refund\rnone,\r',
        '{"text": "退款, please", "intent": "refund"}\n\n{"text": "none", "intent": null}\n',
    ],
)
def test_every_form_gives_the_same_rows(saved, content):
    assert read_labelled(saved(content), Row) == [Row("退款, please", "refund"), Row("none", None)]


@pytest.mark.parametrize("cell", ["a|b", '"a, b"', "a；b", "\"['a', 'b']\""])
def test_a_cell_may_hold_a_list(saved, cell):
    (row,) = read_labelled(saved(f"text,intent,skills\nhi,,{cell}"), Row)
    assert row.relevant == ("a", "b")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("hello,greeting\n", "first row must name the columns"),
        ("text,intent\nyes, please,refund\n", "line 2 has 3 cells"),
        ('text,intent\na,b\n"open,refund\nc,d\n', "line 3.*quote"),
        ("text,intent\n退款,refund\n".encode("gbk"), "save it as UTF-8"),
        ('[{"text": "hi", "intent": null}]', "neither JSON Lines nor a table"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(saved, content, cause):
    with pytest.raises(InvalidInput, match=cause):
        read_labelled(saved(content), Row)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=50)
@given(st.text('ab 退,;\t"\n{').map(lambda text: f"x{text}x"), st.sampled_from(",;\t"))
def test_any_text_survives_a_spreadsheet(tmp_path, text, delimiter):
    with (tmp_path / "rows.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=delimiter).writerows([("text", "intent"), (text, "a")])
    assert read_labelled(tmp_path / "rows.csv", Row) == [Row(text, "a")]


@pytest.mark.parametrize(
    "content",
    [
        "session_id,role,text,intent\n1,user,book,a\n1,assistant,ok,\n1,user,again,a\n2,user,hi,a",
        '{"turns": [{"text": "book", "intent": "a"}, {"role": "assistant", "text": "ok"}, '
        '{"text": "again", "intent": "a"}]}\n{"text": "hi", "intent": "a"}',
        "text,intent,earlier\nagain,a,book\nhi,a,",
    ],
)
def test_a_conversation_may_be_written_in_three_ways(saved, content):
    talks = read_conversations(saved(content), ["a"])
    turns = [[(turn.text, turn.opens) for turn in talk] for talk in talks]
    assert turns == [[("book", True), ("again", False)], [("hi", True)]]
