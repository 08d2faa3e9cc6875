// One certificate, coded as it is typed. Its text stays in this tab's memory, and is stored nowhere.

import { call, latestOnly } from "./common/api.js";
import { alternativeCells, causeBadge, causeCells, changeNotes, codeCells } from "./common/codes.js";
import { highlighted, lineName, readable, reviewBadge } from "./common/codes.js";
import { PRIVATE, button, capitalised, field, fill, guardUnsaved, h, languageOptions } from "./common/dom.js";
import { select, showProblem } from "./common/dom.js";
import { useTitles } from "./common/titles.js";

const PART_II = 6;
const PARTS = [
  ["Part I", "The chain of events that led to death", [1, 2, 3, 4, 5]],
  ["Part II", "Other conditions that contributed", [PART_II]],
];
const MANNERS = ["natural", "accident", "suicide", "homicide", "undetermined", "other"];
const PREGNANCIES = [
  ["no", "No"],
  ["yes", "Yes, or within 42 days"],
  ["past year", "In the past year"],
];
const optional = (options, chosen) => select([["", "Not stated"], ...options], chosen);

/** The fields' values, which outlast a visit to the batches. */
let typed = [];
guardUnsaved(() => typed.some(Boolean));

export function showTyping(main, service, signal) {
  const nextSignal = latestOnly(signal);
  const rows = PARTS.flatMap(([, , numbers]) => numbers.map(lineRow));
  const partI = rows.slice(0, -1);
  const lang = optional(languageOptions(service), localStorage.getItem("lang"));
  const sex = optional([
    ["1", "Male"],
    ["2", "Female"],
  ]);
  const age = h("input", { type: "number", min: 0, max: 150, step: "any", ...PRIVATE });
  const manner = optional(MANNERS.map((name) => [name, capitalised(name)]));
  const pregnancy = optional(PREGNANCIES);
  const injury = h("input", { dir: "auto", ...PRIVATE });
  const fields = [
    sex,
    age,
    manner,
    pregnancy,
    injury,
    ...rows.map((row) => row.input),
    ...partI.map((row) => row.interval),
  ];
  const person = { Language: lang, Sex: sex, "Age in years": age, "Manner of death": manner, Pregnancy: pregnancy };
  const titlesNote = h("span");
  const cause = h("section.panel.typed-cause", {
    "aria-label": "Underlying cause",
    "aria-live": "polite",
    hidden: true,
  });
  const sheet = h(
    "section.sheet",
    { oninput: update },
    h(
      "header.heading",
      h("div", h("h1", "Code a certificate"), h("p", "It is coded as you type, and not saved. ", titlesNote)),
      Object.entries(person).map(([label, control]) => field(label, control)),
      button("", clear, "Clear"),
    ),
    PARTS.map(([name, meaning, numbers]) =>
      h(
        "div.panel",
        h("h2.caption", name, h("span", meaning)),
        numbers.map((number) => rows[number - 1].element),
      ),
    ),
    field("How the injury occurred", injury),
    cause,
  );
  rows.forEach(({ element }, index) =>
    element.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || event.isComposing) return;
      event.preventDefault();
      rows[index + 1]?.input.focus();
    }),
  );
  lang.addEventListener("change", () => localStorage.setItem("lang", lang.value));
  fields.forEach((control, index) => (control.value = typed[index] ?? ""));
  fill(main, sheet);
  rows[0].input.focus();
  update();

  function certificate() {
    if (!age.validity.valid) throw new RangeError("The age must be a number of years from 0 to 150.");
    const text = ({ value }) => value.toWellFormed();
    return {
      part1: partI.map((row) => text(row.input)),
      intervals: partI.map((row) => text(row.interval)),
      part2: text(rows.at(-1).input),
      sex: Number(sex.value) || null,
      age: age.valueAsNumber,
      manner: manner.value || null,
      pregnancy: pregnancy.value || null,
      injury: text(injury),
    };
  }

  async function update() {
    const signal = nextSignal();
    typed = fields.map((control) => control.value);
    rows.forEach((row) => row.mirror());
    try {
      const json = { certificates: [certificate()], lang: lang.value || null };
      const [answer, note] = await Promise.all([call("POST", "code", { json, signal }), useTitles(json.lang)]);
      signal.throwIfAborted();
      fill(titlesNote, note);
      show(answer.lines, answer.certificates[0]);
      showProblem("");
    } catch (error) {
      if (error.name !== "AbortError") show([], null); // Old codes would pass for new ones.
      if (error instanceof RangeError) showProblem(error.message);
      else throw error;
    }
  }

  function show(lines, selection) {
    rows.forEach((row, index) => row.show(lines[index], lang.value));
    cause.hidden = !selection?.cause;
    fill(cause, !cause.hidden && describeCause(selection));
  }

  function clear() {
    for (const control of fields) control.value = "";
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
  const about = { placeholder: "Interval", "aria-label": `Interval of ${lineName(number)}`, maxlength: 200 };
  const interval = number === PART_II ? h("span") : h("input", { ...about, ...PRIVATE });
  let shown = null;
  let described;

  function mirror() {
    const isExtended = shown && input.value.startsWith(shown.text);
    fill(backdrop, isExtended ? highlighted({ ...shown, text: input.value }) : input.value, " ");
  }

  function show(line, lang) {
    const isSame = JSON.stringify([line, lang]) === described; // A screen reader would read it out again.
    [shown, described] = [line, JSON.stringify([line, lang])];
    mirror();
    if (!isSame) fill(result, line?.text.trim() ? describe(line) : null);
  }

  const label = h("label.line-name", { for: id }, lineName(number));
  const element = h("div.typed-line", label, h("div.marked", backdrop, input), interval, result);
  return { input, interval, mirror, show, element };
}

function describe(line) {
  const other = (alternative) => h("div.other", "or", alternativeCells(alternative, line.codes));
  return [
    line.codes.map((code, index) => h("div.code-row", codeCells(line, code, line.titles[index]))),
    changeNotes(line.changes),
    !line.codes.length && !line.review && h("div.code-row.faint", "No code"),
    line.review ? [h("div.doubts", reviewBadge(line.explanation)), line.alternatives.slice(0, 2).map(other)] : null,
  ];
}

function describeCause(selection) {
  const other = (alternative) => h("div.other", "or", causeCells(alternative));
  return [
    h(
      "div",
      h("h2", "Underlying cause"),
      h("div.code-row", causeCells(selection)),
      selection.review && h("div.doubts", causeBadge(selection.review)),
    ),
    h("div", h("p.reason", readable(selection.reason)), selection.alternatives.slice(0, 2).map(other)),
  ];
}
