// A box that finds a code by its number or by words.

import { call } from "../common/api.js";
import { dotted } from "../common/codes.js";
import { PRIVATE, fill, h } from "../common/dom.js";
import { titleOf } from "../common/titles.js";

const CODE = /^[A-Z]\d\d\.?[\dA-Z]{0,4}$/;
const asCode = (text) => text.toUpperCase().replace(".", "");

/** Enter alone takes nothing for an unlisted number, which may be a slip, nor guesses among the codes that it starts. */
function isObvious([first, second], q) {
  if (!first || first.isUnlisted) return false;
  if (!first.code.startsWith(asCode(q))) return !CODE.test(q.toUpperCase());
  return !second || [asCode(q), `${asCode(q)}9`].includes(first.code);
}

/** The chosen match's place, or -1. */
const active = (matches, { q, steps }) => Math.min(steps - (isObvious(matches, q) ? 0 : 1), matches.length - 1);

/**
 * `onpick(choice, replaces)` is called at once, with a promise, so that the keys after Enter can wait their turn.
 * The promise gives a match, or nothing if the text has been put back in the box. `onleave()` moves the focus on.
 */
export function searchBox({ language, signal, onpick, onleave }) {
  const input = h("input", {
    role: "combobox",
    maxlength: 200,
    "aria-label": "Search for a code",
    "aria-controls": "matches",
    "aria-expanded": false,
    ...PRIVATE,
    oninput: search,
    onkeydown,
  });
  const list = h("div", { id: "matches", role: "listbox", "aria-label": "Matching codes", tabindex: -1 });
  const hint = h("p.keys", { role: "status" });
  const results = h("div.results", { hidden: true, onmousedown: (event) => event.preventDefault() }, list, hint);
  /** The search for what is in the box: its text, the promise of its matches, and how far the arrows have moved. */
  let current = null;

  const text = () => input.value.trim().toWellFormed();

  function search() {
    current?.controller.abort();
    if (!text()) return clear();
    const controller = new AbortController();
    const mine = (current = { q: text(), controller, steps: 0 });
    mine.matches = find(mine.q, AbortSignal.any([signal, controller.signal]));
    if (results.hidden) {
      fill(list);
      fill(hint, "Searching…");
      results.hidden = false;
    }
    return draw(mine);
  }

  async function find(q, signal) {
    const { codes } = await call("GET", "codes", { query: { q, lang: language() }, signal });
    const isUnlisted = CODE.test(q.toUpperCase()) && !codes.some(({ code }) => code.startsWith(asCode(q)));
    return isUnlisted ? [...codes, { code: asCode(q), title: "", isUnlisted }] : codes;
  }

  async function draw(mine) {
    const matches = await mine.matches;
    if (mine !== current) return;
    const chosen = active(matches, mine);
    mine.steps = Math.min(mine.steps, chosen + (isObvious(matches, mine.q) ? 0 : 1));
    const option = ({ code, title, wording, is_models, isUnlisted }, index) =>
      h(
        "div.code-row",
        {
          id: `match-${index}`,
          role: "option",
          "aria-selected": index === chosen,
          onclick: (event) => pick(event.shiftKey, () => matches[index]),
        },
        h("span.code", dotted(code)),
        h(
          "span.title",
          isUnlisted ? h("span.warning", "Not listed: use it as typed") : titleOf(code, title),
          " ",
          wording && h("q", wording),
        ),
        is_models && h("span.faint", "model’s answer"),
      );
    const keys = [
      ["↓", "choose"],
      ["Enter", "add"],
      ["Shift Enter", "replace"],
      ["Esc", "close"],
    ];
    fill(list, matches.map(option));
    fill(
      hint,
      matches.length ? keys.map(([key, does]) => h("span", h("kbd", key), does)) : "No code matches. Try fewer words.",
    );
    input.ariaExpanded = true;
    input.setAttribute("aria-activedescendant", list.children[chosen]?.id ?? "");
    list.children[chosen]?.scrollIntoView({ block: "nearest" });
  }

  /** Empties the box and gives the chosen match. If there is none, or the search fails, the text comes back. */
  async function take(choose) {
    const mine = current;
    clear();
    let match;
    try {
      return (match = choose(await mine.matches, mine));
    } finally {
      if (!match) {
        input.value = mine.q;
        input.focus();
        search();
      }
    }
  }

  function pick(replaces, choose) {
    onleave();
    onpick(take(choose), replaces);
  }

  function clear() {
    current = null;
    input.value = "";
    input.ariaExpanded = false;
    input.removeAttribute("aria-activedescendant");
    results.hidden = true;
  }

  function onkeydown(event) {
    const { key, shiftKey } = event;
    if (event.isComposing || !["ArrowDown", "ArrowUp", "Enter", "Escape"].includes(key)) return;
    event.preventDefault();
    if (key === "Escape" || !current) return (clear(), onleave());
    if (key === "Enter") return pick(shiftKey, (matches, mine) => matches[active(matches, mine)]);
    current.steps = Math.max(current.steps + (key === "ArrowDown" ? 1 : -1), 0);
    return draw(current);
  }

  /** Gives the listed code that is typed in full. Anything else stays in the box, for the coder to choose. */
  const takeTyped = () => take((matches, { q }) => matches.find((each) => each.code === asCode(q) && !each.isUnlisted));

  /** The service indexes a language's wordings when it is first asked, which takes a second. */
  const warmUp = () => find("zz", signal).catch(() => {});

  return { input, results, text, takeTyped, warmUp };
}
