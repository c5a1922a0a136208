"""Accuracy on single requests of CLINC150 and MASSIVE zh-CN, averaged over three draws.

python -m tests.benchmarks.intent_quality --data DIR [--split dev] [MEASURE ...]
"""

import random
from collections import defaultdict
from statistics import mean, quantiles

from tests.benchmarks.intent_data import (
    DRAWS,
    SETS,
    THRESHOLD,
    answer,
    by_intent,
    classifier_of,
    draw,
    intents_of,
    report,
    rows_of,
)
from turnstream.intent.file import default_intents

# Model-chosen: the public intents that none of the default ones covers.
BEYOND_THE_DEFAULTS = {
    "clinc150": "balance transfer pay_bill freeze_account pin_change report_lost_card order_checks "
    "redeem_rewards credit_limit_change book_flight book_hotel car_rental uber order smart_home "
    "make_call find_phone share_location lost_luggage",
    "massive_zh": "iot_cleaning iot_coffee iot_hue_lightchange iot_hue_lightdim iot_hue_lightoff "
    "iot_hue_lighton iot_hue_lightup iot_wemo_off iot_wemo_on takeaway_order transport_taxi "
    "transport_ticket",
}
# Model-chosen: for each default intent, the public ones that it plainly covers.
WITHIN_THE_DEFAULTS = {
    "search": "weather definition recipe exchange_rate nutrition_info calories restaurant_reviews "
    "restaurant_suggestion travel_suggestion weather_query news_query qa_factoid qa_definition "
    "qa_stock qa_currency cooking_recipe recommendation_locations",
    "calendar": "calendar calendar_update reminder reminder_update alarm timer todo_list "
    "todo_list_update meeting_schedule schedule_meeting calendar_query calendar_set "
    "calendar_remove alarm_set alarm_query alarm_remove",
    "media": "play_music next_song update_playlist what_song play_radio play_podcasts "
    "play_audiobook music_query",
    "small_talk": "greeting goodbye thank_you tell_joke fun_fact what_is_your_name how_old_are_you "
    "who_made_you are_you_a_bot what_are_your_hobbies general_joke general_greet",
    "system": "change_volume audio_volume_up audio_volume_down audio_volume_mute",
    "mail": "email_query email_sendemail",
    "documents": "translate",
}


class Trial:
    """Each row's best intent and its confidence, after fitting `taught`."""

    def __init__(self, taught, rows, *, named=True):
        names = {name if named else str(number): name for number, name in enumerate(taught)}
        classifier = classifier_of(
            intents_of({alias: taught[name] for alias, name in names.items()})
        )
        self.inside, self.outside = [], []
        for row in rows:
            # With no threshold it never abstains; one is applied to the confidence afterwards.
            best = answer(classifier, row.text, 0)
            confidence = best.confidence
            if row.intent in taught:
                self.inside.append((row.intent, names.get(best.intent) == row.intent, confidence))
            else:
                self.outside.append(confidence)

    def right(self, threshold=0.0, among=None):
        return mean(
            right and confidence >= threshold
            for intent, right, confidence in self.inside
            if among is None or intent in among
        )

    def refused(self, threshold):
        return mean(confidence < threshold for confidence in self.outside)

    def right_while_refusing_80(self):
        return self.right(quantiles(self.outside, n=5)[-1])


def whole_sets(data, split):
    for name in SETS:
        train, rows = by_intent(rows_of(data, name, "train")), rows_of(data, name, split)
        trials = [Trial(draw(train, seed), rows) for seed in DRAWS]
        yield f"{name}, never abstaining", [trial.right() for trial in trials]
        yield f"{name}, default threshold: right", [trial.right(THRESHOLD) for trial in trials]
        if trials[0].outside:
            yield f"{name}, default threshold: refused", [t.refused(THRESHOLD) for t in trials]
            yield f"{name}, refusing 80%", [t.right_while_refusing_80() for t in trials]
        unnamed = [Trial(draw(train, seed), rows, named=False) for seed in DRAWS]
        yield f"{name}, never abstaining, numbers for names", [t.right() for t in unnamed]


def five_intents(data, split):
    """The other intents' requests are the ones to refuse."""
    for name in SETS:
        train, rows = by_intent(rows_of(data, name, "train")), rows_of(data, name, split)
        trials = []
        for seed in range(10):
            drawn = draw(train, seed % len(DRAWS))
            chosen = random.Random(seed).sample(list(by_intent(rows)), 5)
            trials.append(Trial({intent: drawn[intent] for intent in chosen}, rows))
        yield f"{name}, 5 intents: right", [trial.right(THRESHOLD) for trial in trials]
        yield f"{name}, 5 intents: refused", [trial.refused(THRESHOLD) for trial in trials]


def unequal_intents(data, split):
    """Four intents with 3 examples each, beside a fifth with 3 and then with 300."""
    train = by_intent(rows_of(data, "massive_zh", "train"))
    rows = rows_of(data, "massive_zh", split)
    results = defaultdict(list)
    for seed, large in enumerate(name for name, texts in train.items() if len(texts) >= 300):
        sample = random.Random(seed).sample
        small = sample([name for name in by_intent(rows) if name != large], 4)
        taught = {name: sample(train[name], 3) for name in small}
        asked = [row for row in rows if row.intent in (large, *small)]
        for size in (3, 300):
            trial = Trial({**taught, large: train[large][:size]}, asked)
            results[f"3 examples beside {size}: the small"].append(trial.right(among=small))
            results[f"3 examples beside {size}: the other"].append(trial.right(among=[large]))
    yield from results.items()


def defaults(data, split):
    """How often the default intents are right, and how often they answer what they do not cover."""
    classifier = classifier_of(default_intents())
    for name in SETS:
        rows = rows_of(data, name, split)
        meant = {
            own: intent for intent, some in WITHIN_THE_DEFAULTS.items() for own in some.split()
        }
        within = [row for row in rows if row.intent in meant]
        right = [answer(classifier, row.text).intent == meant[row.intent] for row in within]
        yield f"{name}, {len(within):,} requests within the defaults: right", right
        beyond = [row for row in rows if row.intent in BEYOND_THE_DEFAULTS[name].split()]
        answers = [answer(classifier, row.text) for row in beyond]
        what = f"{name}, {len(beyond)} requests beyond the defaults"
        yield f"{what}: given an intent", [each.intent is not None for each in answers]
        yield f"{what}: with confidence 0.7", [each.confidence >= 0.7 for each in answers]
    outside = [row for row in rows_of(data, "clinc150", split) if row.intent is None]
    given = [answer(classifier, row.text).intent for row in outside]
    yield "clinc150, out of its scope: given an intent", [each is not None for each in given]
    yield "clinc150, out of its scope: given `search`", [each == "search" for each in given]


if __name__ == "__main__":
    report([whole_sets, five_intents, unequal_intents, defaults], __doc__)
