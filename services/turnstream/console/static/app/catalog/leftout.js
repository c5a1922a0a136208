// What a sync left out or may have misread, with the broken files first.

import { h } from "../../common/dom.js";
import { changed } from "../address.js";
import { PAGE, lastPage, offsetPager } from "../paging.js";
import { empty, table, tag } from "../parts.js";
import { counted, say } from "../words.js";

const KINDS = {
  unreadable: [say("broken", "无法读取"), "bad"],
  warning: [say("included, with a warning", "已收录，有警告"), "warn"],
  shadowed: [say("name taken", "重名")],
  ignored: [say("ignored", "已忽略")],
};

export function problemNotice({ skipped, warnings }, list) {
  const [broken, warned] = [
    skipped.filter(({ kind }) => kind === "unreadable").length,
    warnings.length,
  ];
  const text = [
    broken > 0 && counted(broken, "source", "个来源") + say(" could not be read. ", "无法读取。"),
    warned > 0 && counted(warned, "item", "个条目") + say(" came with a warning. ", "有警告。"),
  ];
  const to = { href: changed({ tab: "left", offset: null }), onclick: () => list.scrollIntoView() };
  const link = h("a.more", to, say("See why", "查看原因"));
  return broken + warned > 0 && h("p.notice", text, link);
}

export function leftOutOf({ skipped, warnings }, wanted, list) {
  const order = Object.keys(KINDS);
  const all = [...skipped, ...warnings.map((each) => ({ ...each, kind: "warning" }))];
  all.sort((a, b) => order.indexOf(a.kind) - order.indexOf(b.kind));
  if (!all.length) {
    return empty(
      say("Nothing was left out", "没有遗漏"),
      say("Every source was read.", "所有来源都已读取。"),
    );
  }
  const offset = wanted < all.length ? wanted : lastPage(all.length);
  const row = ({ origin, kind, reason }) => [h("code", origin), tag(...KINDS[kind]), reason];
  const headers = say(["Source", "State", "Why"], ["来源", "状态", "原因"]);
  const rows = all.slice(offset, offset + PAGE).map(row);
  return h("div.stack.left-out", offsetPager(list, offset, all.length), table(headers, rows));
}
