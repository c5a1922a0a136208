// Asking for the gateway's token, where it has one.

import { fill, h } from "../common/dom.js";
import { get, setToken } from "./api.js";
import { errorLine } from "./parts.js";
import { say } from "./words.js";

const TOKEN = /^[!-~]+$/;

async function isGranted() {
  return (await get("access")).granted;
}

/** Resolves once the gateway accepts this tab. */
export async function signIn(main) {
  if (await isGranted().catch(() => false)) return;
  const input = h("input", {
    type: "password",
    required: true,
    autocomplete: "current-password",
    "aria-label": say("Token", "令牌"),
  });
  const error = errorLine();
  const advice = say(
    "This gateway has a token. Enter the value of its token setting; only this tab keeps it.",
    "此网关设有令牌。请输入 token 设置的值，它只保存在当前标签页。",
  );
  const form = h(
    "form.card.signin",
    h("h1", say("Sign in", "登录")),
    h("p.muted", advice),
    input,
    error.element,
    h("button.primary", say("Sign in", "登录")),
  );
  fill(main, form);
  input.focus();
  await new Promise((resolve) => {
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      error.during(async () => {
        const given = input.value.trim();
        setToken(TOKEN.test(given) ? given : null);
        if (await isGranted()) return resolve();
        setToken(null);
        throw new Error(say("That is not this gateway's token.", "令牌不正确。"));
      });
    });
  });
}
