// The two settings that change at run time, and how to embed the widget.

import { fill, h } from "../common/dom.js";
import { poll } from "../common/timing.js";
import { call, gateway, get } from "./api.js";
import { errorLine } from "./live.js";
import { card, heading, select, snippet, tag } from "./parts.js";
import { followWithWidget } from "./preview.js";
import { say } from "./words.js";

const SAVE_MS = 6000;

export function settingsPage(signal) {
  const routing = choice(signal, "v1/routing", "mode", [
    [
      "routed",
      say("Routed", "路由"),
      say(
        "Hosts are given a short listing, and the skills that fit each prompt.",
        "宿主只拿到一份简短的清单，以及与每条提示词匹配的技能。",
      ),
    ],
    [
      "native",
      say("Native", "原生"),
      say(
        "Nothing is injected. Hosts rely on their own skills; searches still answer.",
        "不注入任何内容。宿主使用自己的技能，搜索仍然可用。",
      ),
    ],
  ]);
  const widget = choice(signal, "v1/widget", "visible", [
    [
      true,
      say("Shown", "显示"),
      say("The badge floats on every page that embeds it.", "徽章悬浮在每个嵌入它的页面上。"),
    ],
    [
      false,
      say("Hidden", "隐藏"),
      say(
        "It disappears everywhere. Turns are still scored.",
        "所有页面都不再显示，对话仍会评分。",
      ),
    ],
  ]);
  const lead = say(
    "These take effect at once, for every gateway, worker and host.",
    "这些设置对所有网关、工作进程和宿主立即生效。",
  );
  const element = h(
    "div.stack",
    heading(say("Settings", "设置"), lead),
    h(
      "div.side-by-side",
      card(say("Skill routing", "技能路由"), null, routing),
      card(say("Mood widget", "情绪挂件"), null, widget),
    ),
    card(say("Embed the widget", "嵌入挂件"), null, embedding(signal)),
  );
  return { element };
}

/** Radio buttons for one field of a shared setting, which others may change meanwhile. */
function choice(signal, path, field, options) {
  const error = errorLine();
  const inputs = options.map(([value]) =>
    h("input", { type: "radio", name: field, onchange: () => save(value) }),
  );
  const marks = options.map(() => h("span", { "aria-live": "polite" }));
  let stored, unsaved, unreadable;
  let [saves, saving] = [0, 0];

  function draw() {
    options.forEach(([value], at) => {
      inputs[at].checked = value === stored;
      const failed = value === unsaved && value !== stored;
      if (failed !== marks[at].hasChildNodes())
        fill(marks[at], failed && tag(say("not saved", "未保存"), "bad"));
    });
  }

  async function save(value) {
    [saves, saving, unsaved] = [saves + 1, saving + 1, value];
    await error.during(async () => {
      stored = (await call("PUT", path, { [field]: value }, SAVE_MS))[field];
      unsaved = undefined;
    });
    saving -= 1;
    if (!saving) draw();
    await read();
  }

  async function read() {
    const [before, idle] = [saves, !saving];
    const setting = await get(path).catch(error.show);
    const outageEnded = unreadable && setting;
    unreadable = !setting;
    if (outageEnded) error.show(null);
    // What was read while a change was under way may be from before it.
    if (!setting || !idle || saves !== before) return;
    stored = setting[field];
    if (unsaved === stored) unsaved = undefined;
    if (unsaved === undefined) error.show(null);
    draw();
  }
  poll(signal, 3000, read);

  const labels = options.map(([, title, meaning], at) =>
    h(
      "label.choice",
      inputs[at],
      h("div.tags", h("strong", title), marks[at]),
      h("p.muted", meaning),
    ),
  );
  return [h("div.choices", labels), error.element];
}

/** The steps, with a widget on the latest session to show the result. */
function embedding(signal) {
  const subject = select(say("The widget shows", "挂件显示"), [
    ["assistant", say("the assistant's mood", "助手的情绪")],
    ["user", say("the user's mood", "用户的情绪")],
    ["trouble", say("trouble", "问题程度")],
  ]);
  const [markup, preview] = [snippet(""), h("div")];
  function draw() {
    preview.firstChild?.setAttribute("show", subject.value);
    fill(
      markup,
      `<script src="${gateway}widget.js"></script>\n`,
      `<emotion-monitor session="SESSION" token="TOKEN" show="${subject.value}"></emotion-monitor>`,
    );
  }
  subject.addEventListener("change", draw);
  draw();
  poll(signal, 3000, async () => {
    if (preview.firstChild?.hasAttribute("session")) return;
    const id = (await get("v1/sessions", { limit: 1 }).catch(() => null))?.sessions[0]?.session_id;
    if (id || !preview.firstChild) fill(preview, followWithWidget(id, signal));
    draw();
  });
  const steps = [
    [
      say("Allow the page's origin.", "允许页面的来源。"),
      snippet("turnstream up --allowed-origins http://localhost:3000"),
    ],
    [
      say("Mint a read-only token for the session.", "为会话生成只读令牌。"),
      snippet("turnstream session token SESSION"),
    ],
    [
      h("div.tags", say("Put both in the page, showing", "把两者写进页面，并显示"), subject),
      markup,
    ],
  ];
  return h(
    "div",
    h(
      "ol.steps",
      steps.map((step) => h("li", step)),
    ),
    preview,
  );
}
