// The list of a catalogue's items, with its filter and its order.

import { h } from "../../common/dom.js";
import { changed } from "../address.js";
import { addressField } from "../live.js";
import { offsetPager } from "../paging.js";
import { count, empty, kindTag, segments, select, table, tag } from "../parts.js";
import { refill } from "../redraw.js";
import { number, say } from "../words.js";

const ORDERS = [
  ["", say("Most used first", "最常用的在前")],
  ["name", say("By name", "按名称")],
  ["matches", say("Most found first", "最常被找到的在前")],
  ["loads", say("Most loaded first", "最常被加载的在前")],
  ["failures", say("Most failures first", "失败最多的在前")],
];
const GROUPS = {
  never_found: say("Never found", "从未被找到"),
  never_loaded: say("Never loaded", "从未被加载"),
  failing: say("With failures", "有失败"),
};

export function itemControls() {
  const label = say("Filter by name or description", "按名称或描述筛选");
  const input = h("input", { type: "search", placeholder: label, "aria-label": label });
  const fields = [
    addressField("containing", input, { offset: null }),
    addressField("sort", select(say("Order", "排序"), ORDERS), { offset: null }),
  ];
  const groups = h("div");
  const element = h(
    "search.item-controls",
    fields.map((field) => field.element),
    groups,
  );

  let drawn;

  /** The links hold the filter, so they must not wait for the page that it asks for. */
  function show(query) {
    fields.forEach((field) => field.show(query));
    draw(drawn, query.get("only") ?? undefined);
  }

  /** Without a page, another view is showing. */
  function draw(page, only) {
    drawn = page;
    element.hidden = !page;
    if (!page) return;
    const group = (name, text) => [text, changed({ only: name, offset: null }), name === only];
    const counted = Object.entries(GROUPS).map(([name, text]) =>
      group(name, `${text} ${number(page[name])}`),
    );
    refill(
      groups,
      segments(say("Which items", "哪些条目"), [group(undefined, say("All", "全部")), ...counted]),
    );
  }
  return { element, draw, show };
}

/** An item may stand in several rows, which `beside` tells apart. */
export function itemLink(key, name = key, beside = "") {
  return h(
    "a.item-link",
    { href: changed({ item: key }), "data-key": `item ${key} ${beside}` },
    name,
  );
}

function marksOf({ broken, warning }) {
  return [
    broken && tag(say("source broken", "来源已损坏"), "bad"),
    warning && tag(say("warning", "有警告"), "warn"),
  ].filter(Boolean);
}

export function itemsOf({ items, offset, total }, list) {
  if (!items.length) {
    return empty(
      say("No such item", "没有这样的条目"),
      say("Try another filter.", "换个筛选条件试试。"),
    );
  }
  const row = ({ funnel, ...item }) => [
    [
      h("div.tags", itemLink(item.key, item.name), kindTag(item), marksOf(item)),
      h("p.muted", item.summary),
    ],
    count(funnel.matches),
    count(funnel.loads),
    count(funnel.uses),
    count(funnel.failures, "bad"),
  ];
  const headers = say(
    ["Item", "#Found", "#Loaded", "#Worked", "#Failed"],
    ["条目", "#被找到", "#加载", "#成功", "#失败"],
  );
  return h("div.stack", offsetPager(list, offset, total), table(headers, items.map(row)));
}
