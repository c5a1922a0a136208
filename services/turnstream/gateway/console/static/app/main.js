// The console's frame: signing in, the bar at the top, and the page that the address names.

import { fill, h } from "../common/dom.js";
import { recall, remember } from "../common/memory.js";
import { moodStyle } from "../common/moods.js";
import { signOut, token } from "./api.js";
import { catalogPage } from "./catalog.js";
import { healthLine } from "./health.js";
import { intentsPage } from "./intents.js";
import { modelsPage } from "./models.js";
import { preview } from "./preview.js";
import { sessionsPage } from "./sessions.js";
import { settingsPage } from "./settings.js";
import { signIn } from "./signin.js";
import { language, say } from "./words.js";

// A page takes a signal that aborts when it is left, and gives `{element, open(query)?}`.
const PAGES = new Map([
  ["sessions", [say("Sessions", "会话"), sessionsPage]],
  ["catalog", [say("Catalogue", "目录"), catalogPage]],
  ["intents", [say("Intents", "意图"), intentsPage]],
  ["models", [say("Models", "模型"), modelsPage]],
  ["settings", [say("Settings", "设置"), settingsPage]],
]);
const links = [...PAGES].map(([name, [title]]) => h("a", { href: `#${name}` }, title));
const main = h("main");
let current;

function route() {
  const [wanted, query] = location.hash.slice(1).split(/\?(.*)/s);
  const name = PAGES.has(wanted) ? wanted : "sessions";
  if (current?.name !== name) {
    const [title, create] = PAGES.get(name);
    const leaving = new AbortController();
    current?.leaving.abort();
    current = { name, leaving, ...create(leaving.signal) };
    fill(main, current.element);
    document.title = `${title} · turnstream`;
    for (const link of links) link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
  }
  current.open?.(new URLSearchParams(query));
}

function applyTheme(theme) {
  document.documentElement.dataset.theme = theme;
  preview.setAttribute("theme", theme);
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
applyTheme(recall("theme") ?? "system");

const nav = h("nav");
const themeLabel = say("Light or dark", "浅色或深色");
const tools = h(
  "div.tools",
  h("button.quiet", { onclick: switchLanguage, lang: say("zh-CN", "en") }, say("中文", "English")),
  h("button.quiet.theme", { onclick: switchTheme, title: themeLabel, "aria-label": themeLabel }),
);
const logo = h("img", { src: "console/icon.svg", alt: "", width: 26, height: 26 });
const bar = h("header.bar", h("a.brand", { href: "#" }, logo, "turnstream"), nav, tools);
fill(document.body, bar, main);

await signIn(main);
fill(nav, links);
tools.before(healthLine());
if (token) tools.append(h("button.quiet", { onclick: signOut }, say("Sign out", "退出")));
document.body.append(preview);
addEventListener("hashchange", route);
route();
