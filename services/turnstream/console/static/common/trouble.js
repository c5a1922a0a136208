// How a session's trouble looks, and what its reasons are called.

const TROUBLED = 0.5;
const LOOKS = {
  troubled: { face: "🚨", names: ["Troubled", "有问题"], mood: "angry", tone: "bad" },
  resolved: { face: "✅", names: ["Resolved", "已解决"], mood: "anxious", tone: "warn" },
  slight: { face: "⚠️", names: ["Slight", "略有问题"], mood: "anxious", tone: "warn" },
  fine: { face: "🟢", names: ["Fine", "正常"], mood: "pleasant", tone: "good" },
};
// A user's signals, then the other reasons for trouble.
const REASONS = {
  complaint: ["complaint", "抱怨"],
  correction: ["correction", "纠正助手"],
  giving_up: ["giving up", "放弃"],
  wants_human: ["wants a human", "要求转人工"],
  thanks: ["thanks", "致谢"],
  anger: ["anger", "愤怒"],
  repeated_apologies: ["repeated apologies", "反复道歉"],
  failed_use: ["failed use", "使用失败"],
  bad_rating: ["bad rating", "差评"],
  repeated_calls: ["repeated calls", "反复调用"],
  unrecovered_errors: ["unrecovered errors", "未解决的工具错误"],
  interruptions: ["interruptions", "被打断"],
};

const isTroubled = (score) => score >= TROUBLED;
export const isBadSignal = (signal) => Boolean(signal) && signal !== "thanks";

export function troubleLook({ score, resolved }) {
  if (isTroubled(score)) return resolved ? LOOKS.resolved : LOOKS.troubled;
  return score > 0 ? LOOKS.slight : LOOKS.fine;
}

export function reasonName(reason, say) {
  return Object.hasOwn(REASONS, reason) ? say(...REASONS[reason]) : reason;
}
