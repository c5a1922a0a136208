// The console's frame: signing in, the bar at the top, and the page that the address names.

import { fill, h } from "../common/dom.js";
import { remember, remembered } from "../common/memory.js";
import { moodStyle } from "../common/moods.js";
import { changed, readAddress } from "./address.js";
import { signOut, token } from "./api.js";
import { catalogPage } from "./catalog/page.js";
import { correctionsPage } from "./corrections.js";
import { healthLine } from "./health.js";
import { intentsPage } from "./intents/page.js";
import { modelsPage } from "./models.js";
import { overviewPage } from "./overview/page.js";
import { travel } from "./place.js";
import { listPage } from "./sessions/list.js";
import { sessionPage } from "./sessions/session.js";
import { settingsPage } from "./settings.js";
import { signIn } from "./signin.js";
import { language, say } from "./words.js";

// A page takes a signal that aborts when it is left, and gives `{element, open(query)?}`.
const PAGES = new Map([
  ["overview", [say("Overview", "概览"), overviewPage]],
  ["sessions", [say("Sessions", "会话"), listPage]],
  ["catalog", [say("Catalogue", "目录"), catalogPage]],
  ["intents", [say("Intents", "意图"), intentsPage]],
  ["corrections", [say("Corrections", "纠正"), correctionsPage]],
  ["models", [say("Models", "模型"), modelsPage]],
  ["settings", [say("Settings", "设置"), settingsPage]],
]);
const links = [...PAGES].map(([name, [title]]) => h("a", { href: `#${name}` }, title));
const main = h("main", { id: "main", tabindex: -1 });
let current;

function route() {
  const { page, query } = readAddress();
  const name = PAGES.has(page) ? page : "overview";
  const session = (name === "sessions" && query.get("id")) || null;
  if (current?.name !== name || current.session !== session) {
    const [title, create] = PAGES.get(name);
    const [leaving, hadFocus] = [new AbortController(), main.contains(document.activeElement)];
    current?.leaving.abort();
    if (current) travel(main, current.address, changed({}), leaving.signal);
    current = {
      name,
      session,
      leaving,
      ...(session ? sessionPage : create)(leaving.signal, session),
    };
    fill(main, current.element);
    scrollTo(0, 0);
    if (hadFocus) main.focus({ preventScroll: true });
    document.title = `${session ?? title} · turnstream`;
    for (const link of links) link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
  }
  current.address = changed({});
  current.open?.(query);
}

/** The address is the page's, so the link moves the focus and leaves that alone. */
function skip(event) {
  event.preventDefault();
  main.focus();
}

function applyTheme(theme) {
  document.documentElement.dataset.theme = theme;
  document.querySelector("emotion-monitor")?.setAttribute("theme", theme);
}

function switchTheme() {
  const systems = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const { theme: chosen } = document.documentElement.dataset;
  const other = (chosen === "system" ? systems : chosen) === "dark" ? "light" : "dark";
  // Switching back to the system's theme goes back to following it.
  const theme = other === systems ? "system" : other;
  remember("theme", theme);
  applyTheme(theme);
}

function switchLanguage() {
  remember("language", say("zh", "en"));
  location.reload();
}

document.documentElement.lang = language;
document.adoptedStyleSheets = [moodStyle];
applyTheme(remembered("theme") ?? "system");

const nav = h("nav");
const themeLabel = say("Light or dark", "浅色或深色");
const tools = h(
  "div.tools",
  h("button.quiet", { onclick: switchLanguage, lang: say("zh-CN", "en") }, say("中文", "English")),
  h("button.quiet.theme", { onclick: switchTheme, title: themeLabel, "aria-label": themeLabel }),
);
const logo = h("img", { src: "console/icon.svg", alt: "", width: 26, height: 26 });
const bar = h("header.bar", h("a.brand", { href: "#" }, logo, "turnstream"), nav, tools);
const skipLink = h(
  "a.skip",
  { href: "#main", onclick: skip },
  say("Skip to the content", "跳到正文"),
);
fill(document.body, skipLink, bar, main);

await signIn(main);
fill(nav, links);
tools.before(healthLine());
if (token) tools.append(h("button.quiet", { onclick: () => signOut() }, say("Sign out", "退出")));
addEventListener("hashchange", route);
route();
