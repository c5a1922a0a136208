// The two settings that change at run time, and how to embed the widget.

import { h } from "../common/dom.js";
import { poll } from "../common/timing.js";
import { call, gateway, get } from "./api.js";
import { card, errorLine, heading, snippet } from "./parts.js";
import { say } from "./words.js";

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
      say("It disappears everywhere. Turns are still scored.", "所有页面都不再显示，对话仍会评分。"),
    ],
  ]);
  const lead = say(
    "These take effect at once, for every gateway, worker and host.",
    "这些设置对所有网关、工作进程和宿主立即生效。",
  );
  const element = h(
    "div.stack.page",
    heading(say("Settings", "设置"), lead),
    card(say("Skill routing", "技能路由"), null, routing),
    card(say("Mood widget", "情绪挂件"), null, widget),
    card(say("Embed the widget", "嵌入挂件"), null, embedding()),
  );
  return { element };
}

/** Radio buttons for one field of a shared setting, which others may change meanwhile. */
function choice(signal, path, field, options) {
  const [reading, saving] = [errorLine(), errorLine()];
  let changes = 0;
  const inputs = options.map(([value]) =>
    h("input", { type: "radio", name: field, onchange: () => save(value) }),
  );

  async function save(value) {
    changes += 1;
    await saving.during(() => call("PUT", path, { [field]: value }));
    changes += 1;
    await reading.during(read);
  }

  async function read() {
    const before = changes;
    const setting = await get(path);
    // What was read while a change was under way may be from before it.
    if (changes !== before || changes % 2) return;
    options.forEach(([value], at) => (inputs[at].checked = value === setting[field]));
  }
  poll(signal, 3000, () => reading.during(read));

  const labels = options.map(([, title, meaning], at) =>
    h("label.choice", inputs[at], h("strong", title), h("span.muted", meaning)),
  );
  return [h("div.choices", labels), saving.element, reading.element];
}

function embedding() {
  const steps = [
    [
      say("Allow the page's origin.", "允许页面的来源。"),
      "turnstream up --allowed-origins http://localhost:3000",
    ],
    [
      say("Mint a read-only token for the session.", "为会话生成只读令牌。"),
      "turnstream session token SESSION",
    ],
    [
      say("Put both in the page.", "把两者写进页面。"),
      `<script src="${gateway}widget.js"></script>\n` +
        `<emotion-monitor session="SESSION" token="TOKEN"></emotion-monitor>`,
    ],
  ];
  return h("ol.steps", steps.map(([text, code]) => h("li", text, snippet(code))));
}
