// The widget's looks. A constructed sheet needs no exception in the page's security policy.

import { styleSheet } from "../common/dom.js";
import { MARGIN } from "./placement.js";

export const widgetStyle = styleSheet(`
  /* Important, since any rule of the page would otherwise win over :host. */
  :host {
    all: initial !important;
    position: fixed !important;
    left: calc(${MARGIN}px + var(--place-x) * (100% - ${2 * MARGIN}px)) !important;
    top: calc(${MARGIN}px + var(--place-y) * (100% - ${2 * MARGIN}px)) !important;
    translate: calc(var(--place-x) * -100%) calc(var(--place-y) * -100%) !important;
    width: max-content !important;
    direction: ltr !important;
  }
  :host([hidden]), [hidden] { display: none !important; }
  * { box-sizing: border-box; }

  .frame {
    color-scheme: light dark;
    --surface: light-dark(#fff, #191d26);
    --text: light-dark(#181c25, #e9ecf2);
    --muted: light-dark(#5f6878, #9aa4b5);
    --line: light-dark(#dfe3ea, #333a48);
    --track: light-dark(#edf0f4, #272d39);
    --wash: color-mix(in srgb, var(--mood) 13%, var(--surface));
    --shadow: 0 1px 3px #0002, 0 10px 30px light-dark(#1b25452b, #0009);
    color: var(--text);
    font: 13px/1.35 -apple-system, BlinkMacSystemFont, "Segoe UI", Roboto, "Noto Sans",
      "PingFang SC", "Microsoft YaHei", "Noto Sans CJK SC", sans-serif;
  }
  :host([theme="light"]) .frame { color-scheme: light; }
  :host([theme="dark"]) .frame { color-scheme: dark; }

  button { font: inherit; color: inherit; padding: 0; border: 0; background: none; }
  :focus-visible { outline: 2px solid light-dark(#4f54e0, #9a9fff); outline-offset: 2px; }
  .badge, header { touch-action: none; user-select: none; -webkit-user-select: none; cursor: grab; }
  .badge:active, header:active { cursor: grabbing; }

  .badge {
    display: grid; place-content: center; justify-items: center;
    width: 64px; height: 64px; border-radius: 20px;
    border: 1.5px solid color-mix(in srgb, var(--mood) 65%, var(--surface));
    background: var(--wash); box-shadow: var(--shadow);
    transition: background .45s, border-color .45s;
  }
  .face { font-size: 22px; line-height: 26px; }
  .whose { color: var(--muted); font-size: 10px; line-height: 13px; }
  .badge .name { font-size: 10.5px; font-weight: 600; white-space: nowrap; }

  .panel {
    width: min(288px, 100vw - ${2 * MARGIN}px); max-height: calc(100dvh - ${2 * MARGIN}px);
    overflow: auto; border: 1px solid var(--line); border-radius: 18px;
    background: var(--surface); box-shadow: var(--shadow);
  }
  header {
    display: flex; align-items: center; gap: 11px; padding: 12px 12px 12px 16px;
    background: var(--wash); transition: background .45s;
  }
  header .face { font-size: 30px; line-height: 38px; }
  .titles { display: grid; flex: 1; }
  header .name { font-size: 15px; font-weight: 650; }
  .detail, .caption, .hint { color: var(--muted); font-size: 12px; }
  .fold { width: 32px; height: 32px; border-radius: 10px; color: var(--muted); cursor: pointer; }
  .fold:hover { background: color-mix(in srgb, var(--text) 9%, transparent); color: var(--text); }
  .hint { margin: 0; padding: 12px 16px 0; overflow-wrap: anywhere; }
  .hint:empty { display: none; }
  .body { display: grid; gap: 9px; padding: 14px 16px 18px; }
  .body .caption { margin-top: 5px; }
  .reasons { display: flex; flex-wrap: wrap; gap: 4px; }
  .reasons:empty { display: none; }
  .reasons span { padding: 1px 8px; border-radius: 6px; background: var(--wash); font-size: 12px; }
  .trend { padding: 0 3px; }
  .sparkline { height: 44px; }

  .frame:not([data-state="live"]) .badge { border-style: dashed; }
  .frame:not([data-state="live"]) .body { opacity: .55; filter: grayscale(.8); }
  @media (prefers-reduced-motion) { * { transition: none !important; } }
`);
