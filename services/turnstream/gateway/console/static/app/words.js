// The console's language, and numbers and times in it.

import { isChinese, speaker } from "../common/language.js";
import { recall } from "../common/memory.js";

export const language = isChinese(recall("language") ?? navigator.language) ? "zh-CN" : "en";
export const say = speaker(language);

const AGES = [["day", 86400e3], ["hour", 3600e3], ["minute", 60e3]];
const relative = new Intl.RelativeTimeFormat(language, { style: "short" });

export const number = (value) => value.toLocaleString(language);
export const percent = (share) => `${Math.round(100 * share)}%`;
export const milliseconds = (value) => `${value < 10 ? value.toFixed(1) : Math.round(value)} ms`;
export const megabytes = (bytes) => `${number(Math.ceil(bytes / 1e6))} MB`;
export const clock = (time) => new Date(time).toLocaleTimeString(language, { hourCycle: "h23" });
export const moment = (time) => new Date(time).toLocaleString(language);

/** `counted(2, "record", "条记录")`; the English plural takes an s. */
export function counted(count, noun, chinese) {
  return say(`${number(count)} ${noun}${count === 1 ? "" : "s"}`, `${number(count)} ${chinese}`);
}

export function ago(time) {
  const age = Date.now() - time;
  const [unit, length] = AGES.find(([, length]) => age >= length) ?? [];
  return unit ? relative.format(-Math.floor(age / length), unit) : say("just now", "刚刚");
}

export function engineName(engine) {
  const names = { rules: say("rules", "规则"), examples: say("examples", "示例"), llm: "LLM" };
  return names[engine] ?? engine;
}
