// A box that finds a code by its number or by words.

import { call, latestOnly } from "./api.js";
import { dotted } from "./codes.js";
import { PRIVATE, fill, h } from "./dom.js";

const CODE = /^[A-Z]\d[\dA-Z]\.?[\dA-Z]{0,4}$/;

/** `onpick(code, title, replaces)` is called with the choice, and `onleave()` when the box is done with. */
export function searchBox({ lang, signal, onpick, onleave }) {
  const nextSignal = latestOnly(signal);
  const input = h("input", {
    role: "combobox",
    placeholder: "Add a code: type its number, or words",
    maxlength: 200,
    "aria-label": "Search for a code",
    "aria-controls": "matches",
    "aria-expanded": false,
    ...PRIVATE,
    oninput: () => (searching = search()),
    onkeydown,
    onblur: close,
  });
  const list = h("div", { id: "matches", role: "listbox", "aria-label": "Matching codes", tabindex: -1 });
  const hint = h("p.keys", { role: "status" });
  const popup = h("div.popup", { hidden: true, onmousedown: (event) => event.preventDefault() }, list, hint);
  let matches = [];
  let active = -1;
  let searching;

  async function search() {
    const q = input.value.trim();
    if (!q) return close();
    const { codes } = await call("GET", "codes", { query: { q, lang }, signal: nextSignal() });
    // A national code can be given too, but never by Enter alone: it may as well be a slip.
    const typed = q.toUpperCase().replace(".", "");
    const isUnlisted = CODE.test(q.toUpperCase()) && /^.\d\d/.test(q) && !codes.some(({ code }) => code === typed);
    matches = isUnlisted ? [...codes, { code: typed, title: "" }] : codes;
    fill(list, matches.map(option));
    const keys = [h("span", h("kbd", "Enter"), "add"), h("span", h("kbd", "Shift Enter"), "replace the selected code")];
    fill(hint, matches.length ? [keys, h("span", h("kbd", "Esc"), "close")] : "No code matches. Try fewer words.");
    popup.hidden = false;
    popup.scrollIntoView({ block: "nearest" });
    input.ariaExpanded = true;
    activate(codes.length ? 0 : -1);
  }

  function option({ code, title, wording }, index) {
    return h(
      "div.code-row",
      { id: `match-${index}`, role: "option", onclick: (event) => pick(index, event.shiftKey) },
      h("span.code", dotted(code)),
      h("span.title", title || h("span.warning", "Not listed: use it as typed"), " ", wording && h("q", wording)),
    );
  }

  function activate(index) {
    active = index;
    [...list.children].forEach((child, each) => (child.ariaSelected = each === index));
    list.children[index]?.scrollIntoView({ block: "nearest" });
    input.setAttribute("aria-activedescendant", list.children[index]?.id ?? "");
  }

  function pick(index, replaces) {
    if (!matches[index]) return;
    onpick(matches[index].code, matches[index].title, replaces);
    onleave();
  }

  function close() {
    nextSignal();
    input.value = "";
    input.ariaExpanded = false;
    popup.hidden = true;
    matches = [];
    searching = null;
    activate(-1);
  }

  async function onkeydown(event) {
    event.stopPropagation();
    const { key, shiftKey } = event;
    if (event.isComposing || !["ArrowDown", "ArrowUp", "Enter", "Escape"].includes(key)) return;
    event.preventDefault();
    if (key === "Escape") return onleave();
    await searching; // A quick typist must not be given the matches of half a word.
    if (key === "Enter") pick(active, shiftKey);
    else activate(Math.min(Math.max(active + (key === "ArrowDown" ? 1 : -1), 0), matches.length - 1));
  }

  return { input, element: h("div.search", input, popup) };
}
