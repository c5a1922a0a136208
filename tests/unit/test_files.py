"""Files as people save and type them."""

import tracemalloc

import pytest

from turnstream.contract.errors import InvalidInput, TooLarge
from turnstream.inputs.files import MAX_READ_BYTES, numbered_lines, read_toml
from turnstream.intent.evaluate import read_conversations


@pytest.mark.parametrize("end", [b"\n", b"\r\n", b"\r"])
def test_lines_keep_their_numbers_whatever_ends_them(tmp_path, end):
    (file := tmp_path / "rows").write_bytes(end.join([b"\xef\xbb\xbf{}", b" ", b"[]", b""]))
    assert list(numbered_lines(file)) == [(1, b"{}"), (3, b"[]")]


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ('words = ["退款"，"退货"]', "fullwidth comma"),
        ("word = “退款”", "left double quotation mark"),
        ("word =\xa01", "no-break space"),
    ],
)
def test_a_look_alike_in_toml_is_named(tmp_path, line, named):
    (file := tmp_path / "typed.toml").write_text(f"# Mine\r\n{line}\r\n", "utf-8")
    with pytest.raises(InvalidInput, match=f"line 2.*there is a {named}"):
        read_toml(file)


@pytest.mark.parametrize(
    ("name", "read"),
    [("a.jsonl", read_conversations), ("a.csv", read_conversations), ("a.toml", read_toml)],
)
def test_a_huge_line_is_refused_without_being_read_whole(tmp_path, name, read):
    with (file := tmp_path / name).open("wb") as sparse:
        sparse.truncate(10 * MAX_READ_BYTES)
    tracemalloc.start()
    with pytest.raises(TooLarge, match=f"{name}.* is over the limit of 32 MiB"):
        read(file)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 3 * MAX_READ_BYTES


def test_an_intent_label_may_be_in_any_case_or_width(tmp_path):
    labels = ["REFUND", " refund", "ｒｅｆｕｎｄ"]
    file = tmp_path / "labelled.jsonl"
    file.write_text("".join(f'{{"text": "a", "intent": "{each}"}}\n' for each in labels), "utf-8")
    assert [row.intent for (row,) in read_conversations(file, ["Refund"])] == ["Refund"] * 3


def test_a_label_that_could_be_either_of_two_intents_is_refused(tmp_path):
    (file := tmp_path / "labelled.jsonl").write_text('{"text": "a", "intent": "REFUND"}')
    with pytest.raises(InvalidInput, match="'REFUND' is no intent; did you mean"):
        read_conversations(file, ["Refund", "refund"])
