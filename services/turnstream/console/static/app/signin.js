// Asking for the gateway's token, where it has one.

import { fill, h } from "../common/dom.js";
import { remember, remembered } from "../common/memory.js";
import { sleep } from "../common/timing.js";
import { call, get, setToken, token } from "./api.js";
import { errorLine } from "./live.js";
import { say } from "./words.js";

const TOKEN = /^[!-~]+$/;
const CODE = /^#code=(\d{1,15})\.(\w+)$/;
const RETRY_MS = 1500;
const TOKEN_CHANGED = say(
  "The gateway's token has changed, so you were signed out.",
  "网关的令牌已更改，因此你已被登出。",
);
const LINK_SPENT = say(
  "That link has been used, or is over an hour old.",
  "这个链接已经用过，或已超过一小时。",
);

async function isGranted() {
  return (await get("access")).granted;
}

/** Resolves once the gateway accepts this tab. */
export async function signIn(main) {
  const code = takeCode();
  if (code) {
    const given = await untilAnswered(main, () => call("POST", "access", code));
    if (given.token) setToken(given.token);
  }
  if (!(await untilAnswered(main, isGranted))) {
    const changed = token || remembered("refused", "sessionStorage");
    await askForToken(main, code ? LINK_SPENT : changed ? TOKEN_CHANGED : null);
  }
  remember("refused", false, "sessionStorage");
}

/** The one-time code of a link from `turnstream up` or `turnstream console`. */
function takeCode() {
  const [, made, signature] = location.hash.match(CODE) ?? [];
  if (made) history.replaceState(null, "", location.pathname);
  return made && { made: Number(made), signature };
}

// A link that is pasted into an open console changes only its address.
addEventListener("hashchange", () => CODE.test(location.hash) && location.reload());

/** A failure says nothing of whether the gateway has a token. */
async function untilAnswered(main, ask) {
  const reason = h("p.muted");
  const title = h("h1", say("Trying again…", "正在重试…"));
  const waiting = h("section.card.signin", { role: "alert" }, title, reason);
  for (;;) {
    try {
      return await ask();
    } catch (error) {
      fill(reason, error.message);
      if (!waiting.isConnected) fill(main, waiting);
      await sleep(RETRY_MS);
    }
  }
}

function askForToken(main, notice) {
  const input = h("input", {
    type: "password",
    required: true,
    autocomplete: "current-password",
    "aria-label": say("Token", "令牌"),
  });
  const error = errorLine();
  const advice = say(
    "Run turnstream console to sign in, or enter what turnstream token prints. Only this tab keeps it.",
    "运行 turnstream console 即可登录，或输入 turnstream token 输出的令牌。它只保存在当前标签页。",
  );
  const form = h(
    "form.card.signin",
    h("h1", say("Sign in", "登录")),
    notice && h("p.notice", notice),
    h("p.muted", advice),
    input,
    error.element,
    h("button.primary", say("Sign in", "登录")),
  );
  fill(main, form);
  input.focus();
  return new Promise((resolve) => {
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      error.during(async () => {
        const given = input.value.trim();
        setToken(TOKEN.test(given) ? given : null);
        const granted = await isGranted().catch((failure) => failure);
        if (granted === true) return resolve();
        setToken(null);
        throw granted || new Error(say("That is not this gateway's token.", "令牌不正确。"));
      });
    });
  });
}
