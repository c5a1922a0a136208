"""The models page, with a worker that downloads from a scripted hub."""

from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from tests.support.browser import Gateway, address, submit
from tests.support.model_hub import ModelHub, labels_of, word_classifier
from tests.support.running import process
from turnstream.emotion.models.builtin import builtin_folder
from turnstream.emotion.models.presets import PRESETS
from turnstream.emotion.scoring.profiles import load_profile


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with ModelHub() as hub:
        for name, value in hub.environment(tmp_path / "cache").items():
            monkeypatch.setenv(name, value)
        yield hub


@pytest.fixture
def page(open_tab, hub, settings, tmp_path):
    disk, builtin = tmp_path / "models", builtin_folder(settings.model_dir)
    disk.mkdir()
    (disk / builtin.name).symlink_to(builtin)
    with ExitStack() as running:
        running.enter_context(process(settings, "worker", "emotion", model_dir=disk))
        page = open_tab(address(running.enter_context(Gateway(settings)), "models"), failing=True)
        running.callback(page.close)
        yield page


def test_a_model_is_added_takes_over_as_announced_and_is_deleted(page, hub, tmp_path):
    first, small = (page.get_by_label(id, exact=True) for id in ("builtin", "horizon-small"))
    repository = PRESETS["horizon-small"].source
    expect(first).to_contain_text("in use")
    expect(page.get_by_label("legacy-tabularisai")).to_contain_text("non-commercial")
    expect(small).to_contain_text("will take over from builtin")

    submit(page, "Repository", repository.lower())
    expect(small).to_contain_text("tries this download again when it restarts")
    expect(small).to_contain_text("Apache-2.0")
    expect(page.locator(".model")).to_have_count(len(PRESETS))

    labels = labels_of(load_profile("go-emotions-28"))
    served = word_classifier(tmp_path / "served", labels, "onnx/model_quantized.onnx")
    hub.repositories[repository] = served
    hub.flowing.clear()
    small.get_by_role("button", name="Download").click()
    expect(small.locator(".gauge")).to_be_visible()
    hub.flowing.set()
    expect(small).to_contain_text("in use")
    submit(page, "Text", "anger")
    expect(page.locator(".result .dominant")).to_contain_text("Angry")
    expect(page.locator(".result").first).to_contain_text("horizon-small")

    for chosen in (first, small):
        chosen.get_by_role("button", name="Use").click()
        expect(chosen).to_contain_text("in use")
    questions = []
    page.once("dialog", lambda dialog: (questions.append(dialog.message), dialog.accept()))
    small.get_by_role("button", name="Delete").click()
    expect(first).to_contain_text("in use")
    assert "builtin will score all later turns" in questions[0]

    first.get_by_role("button", name="Keep").click()
    expect(small).not_to_contain_text("will take over")
    submit(page, "Repository", "nobody/nothing")
    expect(page.get_by_label("nobody/nothing")).to_contain_text("check the name")


def test_a_model_that_cannot_be_used_offers_only_what_mends_it(page, hub, tmp_path):
    known = labels_of(load_profile("go-emotions-28"))
    for name, labels in (("a/odd", ["up", "down"]), ("a/good", known)):
        hub.repositories[name] = word_classifier(tmp_path / name, labels)
        submit(page, "Repository", name)
        expect(page.get_by_label(name)).to_be_visible()
    odd, good = page.get_by_label("a/odd"), page.get_by_label("a/good")
    expect(odd).to_contain_text("--profile")
    expect(odd.get_by_role("button")).to_have_text(["Delete"])

    expect(good.get_by_role("button")).to_have_text(["Use", "Delete"])
    graph = tmp_path / "models/hub/a/good/model.onnx"
    graph.write_bytes(graph.read_bytes()[:100])
    good.get_by_role("button", name="Use").click()
    expect(good.get_by_role("button")).to_have_text(["Download again", "Delete"])
    good.get_by_role("button", name="Download again").click()
    expect(good.locator(".notice.bad")).to_have_count(0)

    hub.missing_status = 500
    submit(page, "Repository", "a/later")
    expect(page.get_by_label("a/later")).to_contain_text("answered 500")
    expect(page.get_by_label("a/later")).not_to_contain_text("check the name")
