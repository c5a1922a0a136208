// <emotion-monitor session token gateway show lang theme>: a session's mood or trouble, live.

import { fill } from "../common/dom.js";
import { follow } from "../common/feed.js";
import { remember, remembered } from "../common/memory.js";
import { moodStyle } from "../common/moods.js";
import { poll } from "../common/timing.js";
import { Placement } from "./placement.js";
import { widgetStyle } from "./style.js";
import { TokenRequests } from "./token.js";
import { createView } from "./view.js";

const OWN_GATEWAY = new URL("../../", import.meta.url);
const SETTING_PAUSE_MS = 3000;
const CONNECTING = { offline: false, why: "connecting", view: null };
const WHY_BY_CODE = { unavailable: "outage", too_many_followers: "crowded" };

class EmotionMonitor extends HTMLElement {
  static observedAttributes = ["session", "token", "gateway", "show", "lang"];

  /** Where the updates come from. The console puts in the stream that it already has. */
  source = follow;

  #placement = new Placement(this);
  #shown = { visible: remembered("widget.visible") ?? true, ...CONNECTING };
  #tokens = new TokenRequests(this, () => this.hasAttribute("token") && this.#goOffline("refused"));
  #view;
  #following;
  #restarting = false;
  #streaming = false;

  constructor() {
    super();
    this.attachShadow({ mode: "open" }).adoptedStyleSheets = [moodStyle, widgetStyle];
  }

  connectedCallback() {
    // In the top layer, no ancestor can clip it, cover it or change what `fixed` refers to.
    this.popover = "manual";
    this.showPopover();
    this.#placement.restore();
    this.#draw();
    this.#restartSoon();
  }

  disconnectedCallback() {
    this.#following?.abort();
    this.#tokens.stop();
  }

  attributeChangedCallback(name, before, now) {
    if (!this.#view || before === now) return;
    if (name === "lang" || name === "show") return this.#draw();
    if (name !== "token") {
      this.#tokens.stop();
      this.#show(CONNECTING);
    }
    this.#restartSoon();
  }

  #draw() {
    const language = this.closest("[lang]")?.lang || navigator.language;
    const [open, focus] = [Boolean(this.#view?.isOpen()), Boolean(this.shadowRoot.activeElement)];
    this.#view = createView(language, this.getAttribute("show"), this.#placement);
    fill(this.shadowRoot, this.#view.element);
    this.#show({});
    this.#view.setOpen(open, focus);
  }

  #show(changes) {
    this.#view.show(Object.assign(this.#shown, changes));
  }

  #goOffline(why) {
    this.#show({ offline: true, why });
  }

  /** Once, when a page sets the session and its token one after the other. */
  #restartSoon() {
    this.#following?.abort();
    if (this.#restarting) return;
    this.#restarting = true;
    queueMicrotask(() => {
      this.#restarting = false;
      if (this.isConnected) this.#start();
    });
  }

  #start() {
    const { signal } = (this.#following = new AbortController());
    const [session, token, given] = ["session", "token", "gateway"].map((name) =>
      this.getAttribute(name),
    );
    const gateway = given ? new URL(given.replace(/\/*$/, "/"), document.baseURI) : OWN_GATEWAY;
    const readSetting = () => this.#readSetting(gateway, signal);
    this.#streaming = Boolean(session && (token || gateway.origin === location.origin));
    // The stream brings the setting. Whenever there is none, it has to be asked for.
    poll(signal, SETTING_PAUSE_MS, () => this.#streaming || readSetting());
    if (this.#streaming) {
      const on = this.#listeners(readSetting, gateway.origin !== location.origin);
      this.source({ gateway, session, token, last: 0, signal, on });
      return;
    }
    this.#show({ offline: false, why: session ? "noToken" : "noSession", view: null });
    if (session) this.#tokens.start();
  }

  /** Any origin may read the setting. Gives whether it came; a failure leaves it as it was. */
  async #readSetting(gateway, outer) {
    const signal = AbortSignal.any([outer, AbortSignal.timeout(SETTING_PAUSE_MS)]);
    const response = await fetch(new URL("widget.json", gateway), { signal }).catch(() => null);
    const setting = response?.ok && (await response.json().catch(() => null));
    if (setting) this.#obey(setting);
    return Boolean(setting);
  }

  #listeners(readSetting, foreign) {
    const settle = (streaming, changes) => {
      this.#streaming = streaming;
      this.#tokens.stop();
      this.#show(changes);
    };
    const needToken = () => {
      this.#streaming = false;
      this.#tokens.start();
    };
    return {
      widget: (setting) => this.#obey(setting),
      session: (view) => settle(true, { offline: false, why: null, view }),
      outage: () => settle(true, { offline: true, why: "outage" }),
      lost: async ({ code } = {}) => {
        const suspect = foreign && code === "unreadable";
        const known = suspect && this.#shown.why === "origin" ? "origin" : WHY_BY_CODE[code];
        settle(false, { offline: true, why: known ?? "lost" });
        if (!suspect) return;
        // Only a gateway that answers everybody else is refusing this origin.
        const why = (await readSetting()) ? "origin" : "lost";
        if (!this.#streaming && this.#shown.offline) this.#show({ why });
      },
      expired: needToken,
      refused: (_, status) => {
        if (status !== 401) return settle(false, { offline: true, why: "refused" });
        if (!this.#shown.view) this.#show({ why: "refused" });
        needToken();
      },
    };
  }

  #obey({ visible }) {
    // So that a hidden widget does not flash up on the next page.
    remember("widget.visible", visible);
    this.#show({ visible });
  }
}

if (!customElements.get("emotion-monitor"))
  customElements.define("emotion-monitor", EmotionMonitor);
