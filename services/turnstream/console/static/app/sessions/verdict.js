// What leads a session's page: its trouble, the reasons, and what people thought of it.

import { h } from "../../common/dom.js";
import { reasonName, troubleLook } from "../../common/trouble.js";
import { call } from "../api.js";
import { errorLine } from "../live.js";
import { tag } from "../parts.js";
import { refill } from "../redraw.js";
import { say } from "../words.js";
import { ratingTag } from "./lines.js";

const RATINGS = { good: say("Went well", "顺利"), bad: say("Went badly", "不顺利") };

export function verdictCard(session, jumpToWorst) {
  const [content, error] = [h("div"), errorLine()];
  const rate = (rating) =>
    error.action(() => call("POST", "v1/ratings", { session_id: session, rating, by: "reviewer" }));
  const show = (trouble) => refill(content, trouble && verdictOf(trouble, jumpToWorst, rate));
  return { elements: [content, error.element], show };
}

function verdictOf(trouble, jump, rate) {
  const { score, reasons, ratings = {}, dismissed } = trouble;
  const { face, names, tone } = troubleLook(trouble);
  const choice = ([rating, text]) =>
    h("button", { onclick: rate(rating), "aria-pressed": `${ratings.reviewer === rating}` }, text);
  const label = say("Your rating", "你的评价");
  return h(
    "section.trouble",
    { "data-tone": score > 0 && tone, "aria-label": say("Trouble", "问题程度") },
    h("span.face", { "aria-hidden": "true" }, face),
    h("strong", score > 0 ? `${say(...names)} ${score.toFixed(2)}` : say("No trouble", "没有问题")),
    h(
      "div.tags",
      reasons.map((reason) => tag(reasonName(reason, say))),
      ratings.user && ratingTag({ rating: ratings.user, by: "user" }),
      dismissed && tag(say("dismissed by a reviewer", "已由审核者排除"), "good"),
    ),
    score > 0 && h("button", { onclick: jump }, say("Jump to the worst turn", "跳到最糟的一轮")),
    h(
      "div.row.rating",
      { role: "group", "aria-label": label },
      h("small.muted", label),
      Object.entries(RATINGS).map(choice),
    ),
  );
}
