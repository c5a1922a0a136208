// One skill or tool, opened beside the list. Looking counts as no load.

import { fill, h } from "../../common/dom.js";
import { addressOf, change } from "../address.js";
import { get } from "../api.js";
import { dialog, figures, kindTag, snippet, table, tag } from "../parts.js";
import { say } from "../words.js";
import { pairTable } from "./confusions.js";

const STALE = say(
  "Its source can no longer be read, so this is the last good version: ",
  "它的来源已无法读取，这里是最后一个正常的版本：",
);

export function itemSheet() {
  let shown = null;
  const closed = () => shown && !element.open && change({ item: null });
  const { element, body } = dialog(".sheet", say("Item", "条目"), closed);

  async function show(catalog, key) {
    const wanted = catalog && key ? JSON.stringify([catalog, key]) : null;
    if (wanted === shown) return;
    shown = wanted;
    if (!wanted) return element.close();
    fill(body, h("h1", key));
    if (!element.open) element.showModal();
    const content = await get("v1/catalog/item", { catalog, key }).then(
      (item) => itemOf(item, catalog),
      (error) => [h("h1", key), h("p.notice.bad", { role: "alert" }, error.message)],
    );
    if (wanted === shown) fill(body, content);
  }
  return { element, show };
}

function itemOf(item, catalog) {
  const { key, funnel, files, confusions } = item;
  const part = (title, content) => (content ? h("section.part", h("h2", title), content) : null);
  const sessions = (text, troubled) =>
    h("a.more", { href: addressOf("sessions", { skill: key, catalog, troubled }) }, text);
  return [
    h(
      "div.tags",
      h("h1", item.name),
      kindTag(item),
      item.read_only && tag(say("only reads", "只读"), "good"),
      item.destructive && tag(say("destructive", "有破坏性"), "warn"),
    ),
    item.broken ? h("p.notice.bad", STALE + item.broken) : null,
    item.warning ? h("p.notice", item.warning) : null,
    h("p.prose", item.description),
    figures(
      [say("Found", "被找到"), funnel.matches],
      [say("Loaded", "加载"), funnel.loads],
      [say("Worked", "成功"), funnel.uses],
      [say("Failed", "失败"), funnel.failures, null, funnel.failures > 0 && "bad"],
    ),
    h(
      "div.tags.controls",
      sessions(say("Its sessions", "相关会话")),
      sessions(say("Its troubled sessions", "有问题的相关会话"), true),
    ),
    part(say("When to use it", "何时使用"), item.trigger && h("p.prose", item.trigger)),
    part(say("Source", "来源"), h("code", item.origin || item.source)),
    part(say("Arguments", "参数"), argumentsOf(item.arguments)),
    part(
      say("Files", "文件"),
      files.length &&
        h(
          "ul.files",
          files.map((path) => h("li", h("code", path))),
        ),
    ),
    part(
      say("Taken for it, or most like it", "与它混淆或最相似的条目"),
      confusions.length && pairTable(confusions),
    ),
    part(
      say("Brief, as a model gets it", "摘要（模型看到的内容）"),
      item.brief && snippet(item.brief),
    ),
  ];
}

/** A server may send any schema at all, so nothing in it is taken for granted. */
function argumentsOf(schema) {
  const required = [schema?.required].flat();
  const row = ([name, property]) => [
    h(
      "div.tags",
      h("code", name),
      required.includes(name) && tag(say("required", "必填"), "accent"),
    ),
    h("span.muted.type", [property?.type].flat().filter(isText).join(" | ")),
    isText(property?.description) && property.description,
  ];
  const rows = Object.entries(schema?.properties ?? {}).map(row);
  return rows.length && table(say(["Name", "Type", "Meaning"], ["名称", "类型", "含义"]), rows);
}

function isText(value) {
  return typeof value === "string";
}
