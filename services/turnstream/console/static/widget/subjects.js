// What the widget can be about: the assistant's mood, the user's, or the session's trouble.

import { fill, h } from "../common/dom.js";
import { MOODS, colourOf, scoreBar, scoreBars } from "../common/moods.js";
import { reasonName, troubleLook } from "../common/trouble.js";

/** Gives `{label, whose, element, show(view)}`. `show` returns `{look, mood}`; no look, no data. */
export function subjectOf(name, say) {
  if (name === "trouble") return { ...trouble(say), whose: say("Session", "会话") };
  if (name === "user")
    return {
      ...mood(say, "user_emotion"),
      label: say("User's mood", "用户的情绪"),
      whose: say("User", "用户"),
    };
  const label = say("Assistant's mood", "助手的情绪");
  return { ...mood(say, "emotion"), label, whose: say("Assistant", "助手") };
}

function mood(say, field) {
  const bars = scoreBars(say);
  function show(view) {
    const mood = view?.[field];
    const dominant = mood?.turns ? mood.dominant : null;
    bars.show(mood?.scores, dominant);
    return { look: dominant && { ...MOODS[dominant], mood: dominant, ofMood: true }, mood };
  }
  return { element: bars.element, show };
}

function trouble(say) {
  const label = say("Trouble", "问题程度");
  const [bar, reasons] = [scoreBar(label, colourOf("angry")), h("div.reasons")];
  function show(view) {
    const trouble = view?.trouble;
    bar.show(trouble?.score ?? 0, true);
    fill(
      reasons,
      trouble?.reasons.map((reason) => h("span", reasonName(reason, say))),
    );
    return { look: trouble && troubleLook(trouble), mood: view?.user_emotion };
  }
  return { label, element: [h("div.scores", bar.element), reasons], show };
}
