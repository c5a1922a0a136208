import pytest

from turnstream.contract.errors import TurnstreamError
from turnstream.contract.models import Holding, ModelPlan, ModelReport
from turnstream.emotion.models.plan import (
    MAX_ADDED_MODELS,
    listed,
    overview,
    read_plan,
    require_loadable,
    require_usable,
    with_deletion,
    with_download,
    with_selection,
    without_selection,
)
from turnstream.emotion.models.presets import PRESETS, spec_typed
from turnstream.emotion.scoring.profiles import PROFILES

SMALL = "horizon-small"
ORDERED = with_download(ModelPlan(), SMALL, 5.0)


def replica(active="builtin", **holding):
    return ModelReport(active, holdings={SMALL: Holding(**holding)})


def info(plan, *reports):
    return next(each for each in overview(plan, reports).models if each.id == SMALL)


def test_every_preset_has_a_profile_that_ships():
    assert {spec.profile for spec in PRESETS.values()} == set(PROFILES)


def test_a_model_is_named_by_id_repository_or_folder(tmp_path, monkeypatch):
    (tmp_path / "mine" / "v2").mkdir(parents=True)
    monkeypatch.chdir(tmp_path)
    assert spec_typed("horizon-labs/Multilingual-emotions-small").id == SMALL
    assert spec_typed("mine/v2/").id == str(tmp_path.resolve() / "mine" / "v2")
    assert not spec_typed("mine/v3").is_folder


@pytest.mark.parametrize("name", ["", "horizon", "../missing", "a/b/c", "a/..", "./missing"])
def test_any_other_name_is_unknown(name):
    with pytest.raises(TurnstreamError, match="horizon-small") as refusal:
        spec_typed(name)
    assert refusal.value.code == "unknown_model"


def test_an_order_shows_as_begun_before_a_replica_has_seen_it():
    shown = info(ORDERED, replica(error="an earlier failure"))
    assert (shown.downloading, shown.progress.percent, shown.error) == (True, 0, None)
    assert not info(with_deletion(ORDERED, SMALL, 6.0), replica(size_bytes=9, obeyed=5)).downloaded


def test_a_download_is_as_far_as_its_slowest_replica():
    done = replica(size_bytes=9, obeyed=5)
    shown = info(ORDERED, done, replica(percent=70, obeyed=5), replica(percent=20, obeyed=5))
    assert (shown.downloaded, shown.progress.percent) == (False, 20)
    shown = info(ORDERED, done, done)
    assert (shown.downloaded, shown.progress.percent, shown.size_bytes) == (True, 100, 9)


def test_the_active_model_is_that_of_the_replica_furthest_behind():
    plan = with_selection(ORDERED, SMALL, 6.0)
    assert overview(plan, [replica(SMALL), replica()]).active_model_id == "builtin"
    assert overview(plan, [replica(SMALL)]).active_model_id == SMALL
    assert overview(plan, []).active_model_id is None


@pytest.mark.parametrize(
    ("model", "report", "code"),
    [
        ("some/other", replica(), "unknown_model"),
        (SMALL, replica(), "not_downloaded"),
        ("zh-johnson-small", replica(), "needs_export"),
        (SMALL, replica(size_bytes=9, broken=True, error="damaged"), "model_unavailable"),
    ],
)
def test_a_model_that_no_replica_can_run_is_refused(model, report, code):
    with pytest.raises(TurnstreamError) as refusal:
        require_usable(ModelPlan(), [report], model)
        require_loadable(ModelPlan(), [report], model)
    assert refusal.value.code == code


def test_an_added_model_keeps_its_profile_until_it_is_deleted():
    plan = with_selection(ModelPlan(), "my/model", 1.0, {"name": "mine"})
    plan = with_selection(with_download(plan, "my/model", 2.0), "my/model", 2.5)
    assert overview(plan, []).models[-1].mapping_profile == "mine"
    plan = with_deletion(plan, "my/model", 3.0)
    assert (plan.selected, listed(plan)) == (None, list(PRESETS))


def test_taking_a_choice_back_spares_one_made_since():
    before = with_selection(ORDERED, SMALL, 6.0, {"name": "good"})
    failed = with_selection(before, SMALL, 7.0, {"name": "bad"})
    assert without_selection(failed, SMALL, before) == before
    later = with_selection(failed, "builtin", 8.0)
    assert without_selection(later, SMALL, before).selected == "builtin"


def test_the_plan_stays_small_however_many_models_come_and_go():
    plan = ModelPlan()
    for number in range(MAX_ADDED_MODELS):
        plan = with_download(plan, f"my/{number}", number)
    with pytest.raises(TurnstreamError, match="delete one"):
        with_download(plan, "my/last", 200)
    plan = with_download(with_deletion(plan, "my/7", 201), "my/last", 202)
    assert len(plan.orders) == MAX_ADDED_MODELS


def test_a_plan_of_the_first_format_opens_and_a_newer_one_is_an_outage():
    stored = b'{"format":1,"selected":"a/b","orders":{"a/b":{"wanted":true,"at":5.0}}}'
    assert read_plan(stored) == with_selection(with_download(ModelPlan(), "a/b", 5.0), "a/b", 6)
    with pytest.raises(TurnstreamError, match="upgrade") as refusal:
        read_plan(b'{"format":2}')
    assert refusal.value.status == 503


def test_a_download_that_will_take_over_says_so_until_a_model_is_chosen():
    assert info(ModelPlan(), replica()).takes_over
    assert info(ORDERED, replica(error="it broke", obeyed=5)).takes_over
    assert not info(ORDERED, replica(SMALL, size_bytes=9, obeyed=5)).takes_over
    assert not info(with_selection(ORDERED, "builtin", 6.0), replica()).takes_over
    assert not info(ORDERED, ModelReport(configured="builtin")).takes_over


@pytest.mark.parametrize(
    ("selected", "configured", "size", "successor"),
    [
        ("builtin", None, 9, None),
        (SMALL, None, 9, "builtin"),
        ("my/model", None, 9, SMALL),
        ("my/model", None, 0, "builtin"),
        ("my/model", "my/model", 9, SMALL),
        ("my/model", "builtin", 9, "builtin"),
    ],
)
def test_the_state_names_what_follows_a_deletion(selected, configured, size, successor):
    report = ModelReport(holdings={SMALL: Holding(size)}, configured=configured)
    plan = with_selection(ModelPlan(), selected, 1.0)
    assert overview(plan, [report]).successor_model_id == successor
