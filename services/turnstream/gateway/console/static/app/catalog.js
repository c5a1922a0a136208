// A catalogue: its funnel, a search to try, and its items.

import { fill, h } from "../common/dom.js";
import { poll } from "../common/timing.js";
import { get } from "./api.js";
import { card, empty, errorLine, figures, heading, kindTag, refill, table } from "./parts.js";
import { searchCard } from "./search.js";
import { counted, number, percent, say } from "./words.js";

const PAGE = 50;
const SKIPPED_SHOWN = 20;

export function catalogPage(signal) {
  const [funnel, items, skipped, error] = [h("div"), h("div"), h("div"), errorLine()];
  const picker = h("select", { "aria-label": say("Catalogue", "目录"), onchange: () => turnTo(0) });
  const label = say("Filter by name or summary", "按名称或摘要筛选");
  const filter = h("input", { type: "search", placeholder: label, "aria-label": label });
  filter.addEventListener("input", () => turnTo(0));
  let [offset, asked] = [0, 0];
  const chosen = () => picker.value || "default";

  function turnTo(place) {
    offset = place;
    error.during(refresh);
  }

  async function refresh() {
    const mine = ++asked;
    const { catalogs } = await get("v1/catalogs");
    const kept = chosen();
    refill(picker, catalogs.map((name) => h("option", { value: name }, name)));
    if (catalogs.includes(kept)) picker.value = kept;
    picker.hidden = catalogs.length < 2;
    body.hidden = !catalogs.length;
    refill(nothing, !catalogs.length && h("section.card", noCatalogue()));
    if (!catalogs.length) return;
    const catalog = chosen();
    const [page, check] = await Promise.all([
      get("v1/catalog", { catalog, containing: filter.value, offset, limit: PAGE }),
      get("v1/catalog/check", { catalog }),
    ]);
    // An answer to an earlier keystroke may come last.
    if (mine !== asked) return;
    refill(funnel, funnelOf(page.totals, check));
    refill(items, itemsOf(page), pager(page.total, offset, turnTo));
    refill(skipped, check.skipped.length > 0 && skippedOf(check.skipped));
  }

  const nothing = h("div");
  const listing = card(say("Skills and tools", "技能与工具"), say("most used first", "最常用的在前"));
  listing.append(filter, items);
  const body = h("div.stack", { hidden: true }, funnel, searchCard(chosen), listing, skipped);
  poll(signal, 5000, () => error.during(refresh));
  const lead = say(
    "What agents can find, and what came of it: searched, loaded, used.",
    "智能体能找到什么，以及结果如何：搜索、加载、使用。",
  );
  const top = heading(say("Catalogue", "目录"), lead, picker);
  picker.hidden = true;
  return { element: h("div.stack.page", top, error.element, nothing, body) };
}

function funnelOf(totals, { skills, tools, prompt_tokens: tokens }) {
  const { searches, misses, loads, loads_from_search: led, uses, failures } = totals;
  const missed = percent(misses / (searches || 1));
  return figures(
    [
      say("Items", "条目"),
      skills + tools,
      `${counted(skills, "skill", "个技能")} · ${counted(tools, "tool", "个工具")}`,
    ],
    [say("Searches", "搜索"), searches, say(`${missed} found nothing`, `${missed} 没有结果`)],
    [say("Loads", "加载"), loads, say(`${number(led)} from a search`, `${number(led)} 次来自搜索`)],
    [say("Uses", "使用"), uses, counted(failures, "failure", "次失败")],
    [say("Tokens saved", "节省的 token"), tokens.saved, say("a prompt, estimated", "每次提示词，估算值")],
  );
}

function itemsOf({ items }) {
  if (!items.length) {
    return empty(say("No such item", "没有这样的条目"), say("Try fewer letters.", "试试更短的关键词。"));
  }
  const row = ({ funnel, ...item }) => [
    [
      h("div.tags", h("strong", { title: item.origin }, item.name), kindTag(item)),
      h("p.muted", item.summary),
    ],
    ...[funnel.matches, funnel.loads, funnel.uses, funnel.failures].map((count) =>
      h(count ? "span" : "span.faint", number(count)),
    ),
  ];
  const headers = say(
    ["Item", "#Matched", "#Loaded", "#Used", "#Failed"],
    ["条目", "#匹配", "#加载", "#使用", "#失败"],
  );
  return table(headers, items.map(row));
}

function pager(total, offset, turnTo) {
  if (total <= PAGE && !offset) return null;
  const end = Math.min(offset + PAGE, total);
  const step = (key, text, to, disabled) =>
    h("button", { "data-key": key, disabled, onclick: () => turnTo(to) }, text);
  return h(
    "div.row.pager",
    h("span.muted", `${number(offset + 1)}–${number(end)} / ${number(total)}`),
    step("back", say("Previous", "上一页"), offset - PAGE, !offset),
    step("on", say("Next", "下一页"), offset + PAGE, end >= total),
  );
}

function skippedOf(skipped) {
  const rows = skipped.slice(0, SKIPPED_SHOWN).map(({ origin, reason }) => [origin, reason]);
  const all = say("turnstream catalog check lists all", "turnstream catalog check 可列出全部");
  return card(
    say("Left out", "未收录"),
    `${number(skipped.length)} · ${all}`,
    table(say(["Source", "Why"], ["来源", "原因"]), rows),
  );
}

function noCatalogue() {
  return empty(
    say("No catalogue yet", "还没有目录"),
    say(
      "Sync a folder of skills or an MCP configuration, and its items appear here.",
      "同步一个技能文件夹或 MCP 配置，其中的条目就会出现在这里。",
    ),
    "turnstream catalog sync ~/.claude/skills",
  );
}
