// Asking for the gateway's token, where it has one.

import { fill, h } from "../common/dom.js";
import { remember, remembered } from "../common/memory.js";
import { sleep } from "../common/timing.js";
import { get, setToken, token } from "./api.js";
import { errorLine } from "./live.js";
import { say } from "./words.js";

const TOKEN = /^[!-~]+$/;
const RETRY_MS = 1500;

async function isGranted() {
  return (await get("access")).granted;
}

/** Resolves once the gateway accepts this tab. */
export async function signIn(main) {
  if (!(await askUntilAnswered(main))) {
    await askForToken(main, Boolean(token || remembered("refused", "sessionStorage")));
  }
  remember("refused", false, "sessionStorage");
}

/** A failure says nothing of whether the gateway has a token. */
async function askUntilAnswered(main) {
  const reason = h("p.muted");
  const title = h("h1", say("Trying again…", "正在重试…"));
  const waiting = h("section.card.signin", { role: "alert" }, title, reason);
  for (;;) {
    try {
      return await isGranted();
    } catch (error) {
      fill(reason, error.message);
      if (!waiting.isConnected) fill(main, waiting);
      await sleep(RETRY_MS);
    }
  }
}

function askForToken(main, tokenChanged) {
  const input = h("input", {
    type: "password",
    required: true,
    autocomplete: "current-password",
    "aria-label": say("Token", "令牌"),
  });
  const error = errorLine();
  const changed = say(
    "The gateway's token has changed, so you were signed out.",
    "网关的令牌已更改，因此你已被登出。",
  );
  const advice = say(
    "This gateway has a token. Enter the value of its token setting; only this tab keeps it.",
    "此网关设有令牌。请输入 token 设置的值，它只保存在当前标签页。",
  );
  const form = h(
    "form.card.signin",
    h("h1", say("Sign in", "登录")),
    tokenChanged && h("p.notice", changed),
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
