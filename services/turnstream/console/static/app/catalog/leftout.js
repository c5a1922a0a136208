// What a sync left out or may have misread, with the broken files first.

import { h } from "../../common/dom.js";
import { changed } from "../address.js";
import { empty, table, tag } from "../parts.js";
import { counted, say } from "../words.js";
import { PAGE, offsetPager } from "./paging.js";

const KINDS = {
  unreadable: [say("broken", "无法读取"), "bad"],
  warning: [say("included, with a warning", "已收录，有警告"), "warn"],
  shadowed: [say("name taken", "重名")],
  ignored: [say("ignored", "已忽略")],
};

export function brokenNotice({ skipped }, list) {
  const broken = skipped.filter(({ kind }) => kind === "unreadable").length;
  const text = counted(broken, "source", "个来源") + say(" could not be read. ", "无法读取。");
  const to = { href: changed({ tab: "left", offset: null }), onclick: () => list.scrollIntoView() };
  const link = h("a.more", to, say("See why", "查看原因"));
  return broken > 0 && h("p.notice", text, link);
}

export function leftOutOf({ skipped, warnings }, wanted, list) {
  const order = Object.keys(KINDS);
  const all = [...skipped, ...warnings.map((each) => ({ ...each, kind: "warning" }))];
  all.sort((a, b) => order.indexOf(a.kind) - order.indexOf(b.kind));
  if (!all.length) {
    return empty(say("Nothing was left out", "没有遗漏"), say("Every source was read.", "所有来源都已读取。"));
  }
  const offset = wanted < all.length ? wanted : PAGE * Math.floor((all.length - 1) / PAGE);
  const row = ({ origin, kind, reason }) => [h("code", origin), tag(...KINDS[kind]), reason];
  const headers = say(["Source", "State", "Why"], ["来源", "状态", "原因"]);
  const rows = all.slice(offset, offset + PAGE).map(row);
  return h("div.stack.left-out", table(headers, rows), offsetPager(list, offset, all.length));
}
