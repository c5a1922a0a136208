// <emotion-monitor session token gateway lang theme>: a session's mood, live.

import { fill } from "../common/dom.js";
import { follow } from "../common/feed.js";
import { recall, remember } from "../common/memory.js";
import { moodStyle } from "../common/moods.js";
import { poll } from "../common/timing.js";
import { Placement } from "./placement.js";
import { widgetStyle } from "./style.js";
import { createView } from "./view.js";

const OWN_GATEWAY = new URL("../../", import.meta.url);
const SETTING_PAUSE_MS = 3000;

class EmotionMonitor extends HTMLElement {
  static observedAttributes = ["session", "token", "gateway", "lang"];

  #placement = new Placement(this);
  #shown = { visible: recall("widget.visible") ?? true, state: "waiting", why: null, mood: null };
  #view;
  #following;
  #restarting = false;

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
  }

  attributeChangedCallback(name, before, now) {
    if (!this.#view || before === now) return;
    if (name === "lang") return this.#draw();
    if (name !== "token") this.#show({ state: "waiting", why: null, mood: null });
    this.#restartSoon();
  }

  #draw() {
    const language = this.closest("[lang]")?.lang || document.documentElement.lang;
    this.#view = createView(language || navigator.language, this.#placement);
    fill(this.shadowRoot, this.#view.element);
    this.#show({});
  }

  #show(changes) {
    this.#view.show(Object.assign(this.#shown, changes));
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
    if (session && (token || gateway.origin === location.origin)) {
      follow({ gateway, session, token, last: 0, signal, on: this.#listeners() });
      return;
    }
    this.#show({ state: "waiting", why: session ? "noToken" : "noSession" });
    // With no stream to bring the setting, ask for it; a failure leaves it as it was.
    poll(signal, SETTING_PAUSE_MS, () =>
      fetch(new URL("widget.json", gateway), { signal })
        .then(async (response) => response.ok && this.#obey(await response.json()))
        .catch(() => {}),
    );
    if (session) this.#askForToken();
  }

  #listeners() {
    const disconnected = (why) => this.#show({ state: "disconnected", why });
    return {
      widget: (setting) => this.#obey(setting),
      session: (view) => {
        const mood = view?.emotion;
        const [state, why] = mood?.turns ? ["live", null] : ["waiting", "noTurns"];
        this.#show({ state, why, mood });
      },
      outage: () => disconnected("outage"),
      lost: () => disconnected("lost"),
      refused: (_, status) => {
        disconnected("refused");
        if (status === 401) this.#askForToken();
      },
    };
  }

  #obey({ visible }) {
    // So that a hidden widget does not flash up on the next page.
    remember("widget.visible", visible);
    this.#show({ visible });
  }

  #askForToken() {
    const detail = { session: this.getAttribute("session") };
    this.dispatchEvent(new CustomEvent("token-needed", { bubbles: true, composed: true, detail }));
  }
}

if (!customElements.get("emotion-monitor")) customElements.define("emotion-monitor", EmotionMonitor);
