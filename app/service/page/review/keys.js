// The keyboard, and the order in which what a coder asks for is done.

import { h } from "../common/dom.js";

const LEGEND = [
  ["↑ ↓", "line"],
  ["PgUp PgDn", "certificate"],
  ["← →", "code"],
  ["Del", "remove"],
  ["1–9", "alternative"],
  ["A–Z", "search"],
];

export const legend = () =>
  h(
    "p.keys",
    LEGEND.map(([keys, meaning]) => h("span", h("kbd", keys), meaning)),
  );

/** Runs actions one after another, so that a key pressed while an answer is awaited is neither lost nor early. */
export function turns(element) {
  let last = Promise.resolve();
  let [round, waiting] = [0, 0];
  /** Drops the actions that are waiting. */
  const cancel = () => round++;

  function take(action) {
    const mine = round;
    element.ariaBusy = ++waiting > 0;
    last = last.then(async () => {
      try {
        if (mine === round) await action();
      } catch (error) {
        cancel();
        reportError(error);
      } finally {
        element.ariaBusy = --waiting > 0;
      }
    });
  }

  return { take, cancel, isBusy: () => waiting > 0 };
}

/** `actions` are by name, such as "Shift Enter". A letter calls `onletter`, and then goes wherever the focus is. */
export function listenToKeys({ actions, onletter, isBusy, signal }) {
  function onkeydown(event) {
    const { key, target } = event;
    const isTaken = event.defaultPrevented || target.closest("input, select, textarea, dialog");
    if (isTaken || event.altKey || (key === "Enter" && target.closest("button, a, summary"))) return;
    const hasControl = event.ctrlKey || event.metaKey;
    if (!hasControl && /^\p{L}$/u.test(key)) return onletter();
    const action = actions[hasControl ? `Ctrl ${key}` : event.shiftKey && key.length > 1 ? `Shift ${key}` : key];
    if (!action) return;
    event.preventDefault();
    if (!event.repeat || (/^(Arrow|Page)/.test(key) && !isBusy())) action();
  }
  addEventListener("keydown", onkeydown, { signal });
}
