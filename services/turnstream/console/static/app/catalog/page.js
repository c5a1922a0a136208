// A catalogue: its totals, a search to try, and three views of its items.

import { h } from "../../common/dom.js";
import { remember, remembered } from "../../common/memory.js";
import { addressOf, change, changed } from "../address.js";
import { get } from "../api.js";
import { polled } from "../live.js";
import { PAGE, offsetOf } from "../paging.js";
import { empty, figures, heading, segments, select } from "../parts.js";
import { refill } from "../redraw.js";
import { counted, number, percent, roughly, say } from "../words.js";
import { confusionsOf } from "./confusions.js";
import { itemSheet } from "./item.js";
import { itemControls, itemsOf } from "./items.js";
import { leftOutOf, problemNotice } from "./leftout.js";
import { searchCard } from "./search.js";

export function catalogPage(signal) {
  const [totals, broken, tabs, view, nothing] = Array.from({ length: 5 }, () => h("div"));
  const picker = select(say("Catalogue", "目录"), []);
  picker.hidden = true;
  picker.addEventListener(
    "change",
    () => (location.hash = addressOf("catalog", { catalog: picker.value })),
  );
  let chosen;
  const [search, controls, sheet] = [searchCard(() => chosen), itemControls(), itemSheet()];
  const listing = h("section.card", tabs, controls.element, view);
  const content = h("div.stack", { hidden: true }, totals, broken, search.element, listing);
  const body = h("div.stack", nothing, content);

  async function load({ catalog, tab, kind, offset, ...filters }) {
    const { catalogs } = await get("v1/catalogs");
    if (!catalogs.includes(catalog)) return { catalogs };
    const [page, check, confusions] = await Promise.all([
      get("v1/catalog", { catalog, ...filters, offset: tab ? 0 : offset, limit: PAGE }),
      get("v1/catalog/check", { catalog }),
      tab === "confused" && get("v1/catalog/confusions", { catalog, kind, offset, limit: PAGE }),
    ]);
    return { catalogs, page, check, confusions };
  }

  function draw({ catalogs, page, check, confusions }, { catalog, tab, kind, offset, only }) {
    if (!catalog && catalogs.length) return change({ catalog: usual(catalogs) });
    refill(
      picker,
      catalogs.map((name) => h("option", { value: name }, name)),
    );
    picker.value = catalog;
    picker.hidden = catalogs.length < (page ? 2 : 1);
    content.hidden = !page;
    refill(nothing, !page && h("section.card", noCatalogue(catalogs.length && catalog)));
    if (!page) return;
    remember("catalog", catalog);
    refill(totals, totalsOf(page.totals, check));
    refill(broken, tab !== "left" && problemNotice(check, listing));
    refill(tabs, tabsOf(tab, check));
    controls.draw(!tab && page, only);
    if (tab === "left") refill(view, leftOutOf(check, offset, listing));
    else refill(view, confusions ? confusionsOf(confusions, kind, listing) : itemsOf(page, listing));
  }

  const { error, ask } = polled({ signal, pause: 5000, body, load, draw });

  function open(query) {
    const { catalog, containing, sort, only, kind, item } = Object.fromEntries(query);
    const tab = ["confused", "left"].find((name) => name === query.get("tab"));
    if (catalog !== chosen) {
      search.clear();
      content.hidden = true;
    }
    chosen = catalog;
    controls.show(query);
    sheet.show(catalog, item);
    ask({ catalog, tab, containing, sort, only, kind, offset: offsetOf(query) });
  }

  const lead = say(
    "What agents can find, and which items need work.",
    "智能体能找到什么，以及哪些条目需要改进。",
  );
  const top = heading(say("Catalogue", "目录"), lead, picker);
  return { element: h("div.stack", top, error, body, sheet.element), open };
}

function usual(catalogs) {
  return [remembered("catalog"), "default", catalogs[0]].find((name) => catalogs.includes(name));
}

function tabsOf(chosen, { skills, tools, skipped, warnings }) {
  const tab = (name, text) => [text, changed({ tab: name, offset: null }), name === chosen];
  return segments(say("View", "视图"), [
    tab(undefined, `${say("Items", "条目")} ${number(skills + tools)}`),
    tab("confused", say("Taken for each other", "容易混淆")),
    tab("left", `${say("Left out and warnings", "未收录与警告")} ${number(skipped.length + warnings.length)}`),
  ]);
}

function totalsOf(totals, { skills, tools, ...check }) {
  const { searches, misses, loads, loads_from_search: led, uses, failures } = totals;
  const missed = percent(misses / (searches || 1));
  return figures(
    [
      say("Items", "条目"),
      skills + tools,
      `${counted(skills, "skill", "个技能")} · ${counted(tools, "tool", "个工具")}`,
    ],
    [
      say("Searches", "搜索"),
      searches,
      searches > 0 && say(`${missed} found nothing`, `${missed} 没有结果`),
    ],
    [say("Loads", "加载"), loads, say(`${number(led)} from a search`, `${number(led)} 次来自搜索`)],
    [say("Successful uses", "使用成功"), uses],
    [say("Failed uses", "使用失败"), failures, null, failures > 0 && "bad"],
    savingsOf(check),
  );
}

/** Unless a host has said what it leaves out, the figures are upper bounds. */
function savingsOf({ for_host: exact, prompt_tokens: each, tokens_saved: total }) {
  const [saved, bound] = [number(each.saved), exact ? "" : "≤ "];
  const note = say(`${bound}${saved} a prompt, estimated`, `每条提示词 ${bound}${saved}，估算值`);
  return [say("Tokens saved", "节省的 token"), (total ? bound : "") + roughly(total), note];
}

function noCatalogue(missing) {
  return empty(
    missing
      ? say(`There is no catalogue “${missing}”`, `没有名为“${missing}”的目录`)
      : say("No catalogue yet", "还没有目录"),
    say(
      "Sync a folder of skills or an MCP configuration, and its items appear here.",
      "同步一个技能文件夹或 MCP 配置，其中的条目就会出现在这里。",
    ),
    "turnstream catalog sync ~/.claude/skills",
  );
}
