// One certificate, coded as it is typed. Nothing here is stored.

import { call, latestOnly } from "./api.js";
import { alternativeCells, codeCells, highlighted, lineName, reviewBadge } from "./codes.js";
import { PRIVATE, button, field, fill, h, languageSelect, select, showProblem } from "./dom.js";

const PARTS = [
  ["Part I", "The chain of events that led to death", [1, 2, 3, 4, 5]],
  ["Part II", "Other conditions that contributed", [6]],
];

export function showTyping(main, service, signal) {
  const nextSignal = latestOnly(signal);
  const rows = PARTS.flatMap(([, , numbers]) => numbers.map(lineRow));
  const lang = languageSelect(service);
  const sex = select([["", "Not stated"], ["1", "Male"], ["2", "Female"]]);
  const age = h("input", { type: "number", min: 0, max: 150, step: "any", ...PRIVATE });
  const person = [field("Language", lang), field("Sex", sex), field("Age in years", age)];
  const hint = "Each line is coded as you type. The underlying cause is not chosen, and nothing is saved.";
  const sheet = h(
    "section.sheet",
    { oninput: update },
    h("header.heading", h("div", h("h1", "Code a certificate"), h("p", hint)), person, button("", clear, "Clear")),
    PARTS.map(([name, meaning, numbers]) =>
      h("div.panel", h("h2.caption", name, h("span", meaning)), numbers.map((number) => rows[number - 1].element)),
    ),
  );
  rows.forEach(({ input }, index) =>
    input.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || event.isComposing) return;
      event.preventDefault();
      rows[index + 1]?.input.focus();
    }),
  );
  fill(main, sheet);
  rows[0].input.focus();

  async function update() {
    const texts = rows.map(({ input }) => input.value.toWellFormed());
    const certificate = { part1: texts.slice(0, -1), part2: texts.at(-1), sex: Number(sex.value) || null };
    const json = { certificates: [{ ...certificate, age: age.valueAsNumber }], lang: lang.value || null };
    rows.forEach((row) => row.mirror());
    try {
      const { lines } = await call("POST", "code", { json, signal: nextSignal() });
      lines.forEach((line, index) => rows[index].show(line));
      showProblem("");
    } catch (error) {
      if (error.name !== "AbortError") rows.forEach((row) => row.show(null)); // Old codes would pass for new ones.
      throw error;
    }
  }

  function clear() {
    for (const control of [sex, age, ...rows.map((row) => row.input)]) control.value = "";
    rows[0].input.focus();
    return update();
  }
}

function lineRow(number) {
  const id = `line-${number}`;
  const input = h("textarea", { id, rows: 1, dir: "auto", ...PRIVATE });
  // A text field cannot hold marks, so they are drawn on a copy of the text behind it, which also sets its height.
  const backdrop = h("div.backdrop", { "aria-hidden": true, dir: "auto" });
  const result = h("div.result", { "aria-live": "polite" });
  let shown = null;

  function mirror() {
    const isExtended = shown && input.value.startsWith(shown.text);
    fill(backdrop, isExtended ? highlighted({ ...shown, text: input.value }) : input.value, " ");
  }

  function show(line) {
    const isSame = JSON.stringify(line) === JSON.stringify(shown); // A screen reader would read it out again.
    shown = line;
    mirror();
    if (!isSame) fill(result, line?.text.trim() ? describe(line) : null);
  }

  const label = h("label.line-name", { for: id }, lineName(number));
  return { input, mirror, show, element: h("div.typed-line", label, h("div.marked", backdrop, input), result) };
}

function describe(line) {
  const other = (alternative) => h("div.other", "or", alternativeCells(alternative, line.codes));
  return [
    line.codes.map((code, index) => h("div.code-row", codeCells(line, code, line.titles[index]))),
    !line.codes.length && !line.review && h("div.code-row.faint", "No code"),
    line.review ? [h("div.doubts", reviewBadge(line.review)), line.alternatives.slice(0, 2).map(other)] : null,
  ];
}
