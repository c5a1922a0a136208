// Every phrase is written in both languages, side by side: `say("Sessions", "会话")`.

export function isChinese(tag) {
  return /^zh\b/i.test(tag);
}

export function speaker(tag) {
  return (english, chinese) => (isChinese(tag) ? chinese : english);
}
