// The console's language, and numbers and times in it.

import { isChinese, speaker } from "../common/language.js";
import { remembered } from "../common/memory.js";

export const language = isChinese(remembered("language") ?? navigator.language) ? "zh-CN" : "en";
export const say = speaker(language);

const AGES = [["day", 86400e3], ["hour", 3600e3], ["minute", 60e3]];
const relative = new Intl.RelativeTimeFormat(language, { style: "short" });

export const number = (value) => value.toLocaleString(language);
export const roughly = (value) => value.toLocaleString(language, { notation: "compact" });
export const milliseconds = (value) => `${value < 10 ? value.toFixed(1) : Math.round(value)} ms`;
export const megabytes = (bytes) => `${number(Math.ceil(bytes / 1e6))} MB`;
export const moment = (time) => new Date(time).toLocaleString(language);

/** With the day and the year, unless they are the present ones. */
export function clock(time) {
  const [when, now] = [new Date(time), new Date()];
  const day = when.toDateString() === now.toDateString() ? {} : { month: "short", day: "numeric" };
  const year = when.getFullYear() === now.getFullYear() ? undefined : "numeric";
  return when.toLocaleTimeString(language, { ...day, year, hourCycle: "h23" });
}

/** Only none is 0%, and only all is 100%. */
export function percent(share) {
  if (share > 0 && share < 0.005) return "<1%";
  if (share >= 0.995 && share < 1) return ">99%";
  return `${Math.round(100 * share)}%`;
}

/** `counted(2, "record", "条记录")`; the English plural takes an s. */
export function counted(count, noun, chinese) {
  return say(`${number(count)} ${noun}${count === 1 ? "" : "s"}`, `${number(count)} ${chinese}`);
}

export function ago(time) {
  const age = Date.now() - time;
  const [unit, length] = AGES.find(([, length]) => age >= length) ?? [];
  return unit ? relative.format(-Math.floor(age / length), unit) : say("just now", "刚刚");
}

export function turnName(place) {
  return place === null ? say("Turn", "一轮") : say(`Turn ${number(place)}`, `第 ${number(place)} 轮`);
}

export function engineName(engine) {
  const names = {
    rules: say("rules", "规则"),
    examples: say("examples", "示例"),
    correction: say("a correction", "纠正"),
    llm: "LLM",
  };
  return names[engine] ?? engine;
}

/** Why the LLM did not answer. */
export function skipReason(reason) {
  const reasons = {
    mode_off: say("the LLM is off", "LLM 未开启"),
    path_closed: say("this path is closed to the LLM", "此路径不允许调用 LLM"),
    breaker_open: say("the breaker is open", "熔断器已断开"),
    busy: say("the LLM was busy", "LLM 繁忙"),
    timeout: say("the LLM timed out", "LLM 超时"),
    error: say("the LLM failed", "LLM 出错"),
    unparsable: say("the LLM's answer was unusable", "LLM 的回答无法解析"),
    hurried: say("the worker was short of time", "工作进程时间不够"),
    corrected: say("a correction answered", "已由纠正应答"),
    no_worker: say("no worker answered", "没有工作进程应答"),
  };
  return reasons[reason] ?? reason;
}
