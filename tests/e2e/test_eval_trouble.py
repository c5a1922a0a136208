import json

from tests.support.running import command


def write(path, *conversations):
    lines = (
        {
            "id": f"c{n}",
            "rating": rating,
            "messages": [{"role": "user", "content": t} for t in said],
        }
        for n, (rating, *said) in enumerate(conversations)
    )
    path.write_text("\n".join(map(json.dumps, lines)))
    return path


def test_the_score_is_judged_without_seeing_the_ratings(settings, tmp_path):
    file = write(
        tmp_path / "rated.jsonl",
        ("bad", "book me a flight", "I want to talk to a real person"),
        ("bad", "book me a flight"),
        ("good", "book me a flight", "to Paris", "on Monday"),
        (None, "I give up"),
    )
    result = json.loads(command(settings, "eval", "trouble", file, "--json").stdout)
    assert (result["conversations"], result["bad"], result["troubled"]) == (3, 2, 1)
    assert [result[by]["auc"] for by in ("trouble", "longest", "chance")] == [0.75, 0, 0.5]
    assert [round(result[by]["found"], 2) for by in ("trouble", "longest", "chance")] == [
        1,
        0,
        0.67,
    ]


def test_a_file_with_one_kind_of_rating_is_refused(settings, tmp_path):
    refused = command(settings, "eval", "trouble", write(tmp_path / "a.jsonl", ("bad", "hello")))
    assert refused.returncode and "`rating`" in refused.stderr
