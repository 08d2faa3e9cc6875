// Draws what is open for editing: a line's codes or the underlying cause, and its alternatives.

import { alternativeCells, causeCells, changeNotes, codeCells, highlighted } from "../common/codes.js";
import { lineName, listed, percent, readable, reviewBadge } from "../common/codes.js";
import { button, counted, h, moment } from "../common/dom.js";
import { isInDoubt } from "./draft.js";

/** `edit(change)` applies a change to the draft, and `undoForAll(line)` takes back a decision on equal lines. */
export function editorView(draft, edit, undoForAll) {
  const isSaid = (warning) => draft.line && isInDoubt(draft.line) && draft.line.explanation.includes(warning);
  const warnings = draft.reading.warnings
    .filter((warning) => !isSaid(warning))
    .map((warning) => h("p.badge.failed", readable(warning)));
  return draft.line ? lineView(draft, warnings, edit, undoForAll) : causeView(draft, warnings, edit);
}

function lineView(draft, warnings, edit, undoForAll) {
  const { line } = draft;
  const codes = draft.codesOf(line);
  const tool = (label, symbol, change, disabled) => {
    const onclick = (event) => (event.stopPropagation(), edit(change));
    return h("button.quiet", { title: label, "aria-label": label, tabindex: -1, disabled, onclick }, symbol);
  };
  const tools = (index) => [
    tool("Move earlier", "↑", () => draft.move(-1, index), index === 0),
    tool("Move later", "↓", () => draft.move(1, index), index === codes.length - 1),
    tool("Remove", "×", () => draft.remove(index), false),
  ];
  const codeRow = (code, index) =>
    h(
      "li.code-row",
      { "aria-current": index === draft.selected, onclick: () => edit(() => draft.select(index)) },
      codeCells(line, code, draft.title(code)),
      !line.is_given && h("span.tools", tools(index)),
    );
  const sharedBy = draft.certificate.shared_by[line.decision?.id];
  const text = line.text.trim() ? highlighted(line, codes) : h("span.faint", "A blank line");
  return [
    h("div.open-line", line.line && h("span.line-name", lineName(line.line)), h("p.line-text", { dir: "auto" }, text)),
    h(
      "div.doubts",
      standing(line),
      sharedBy > 1 && button("quiet", () => undoForAll(line), `Undo for all ${counted(sharedBy, "line")}`),
      draft.edits[line.position]?.equal_lines && h("span.badge", "For its equal lines too"),
      warnings,
    ),
    changeNotes(line.changes),
    codes.length ? h("ol.draft", codes.map(codeRow)) : h("p.draft.no-codes", "No code: the line holds no diagnosis."),
  ];
}

function standing(line) {
  if (line.is_given) return [h("span.badge.accepted", "Coded in the file already"), "These codes are never replaced."];
  const model = h("span", `The model gave ${listed(line.codes)}, ${percent(line.confidence)} sure`);
  const by = line.coder && ` by ${line.coder},`;
  if (line.decision) return [h("span.badge.decided", `Decided${by} ${moment(line.decision.made_at)}`), model];
  return [line.review ? reviewBadge(line.explanation) : h("span.badge.accepted", "Accepted"), model];
}

function causeView(draft, warnings, edit) {
  const back = draft.cause && button("quiet", () => edit(() => draft.remove()), "Use the selected cause");
  return [
    h("div.open-line", h("p.line-text", "Underlying cause")),
    h(
      "div.doubts",
      draft.cause ? h("span.badge.decided", "Overruled") : "Selected from the lines’ codes",
      back,
      warnings,
    ),
    h("div.draft", h("div.code-row", causeCells(draft.shownCause))),
  ];
}

export function alternativesView(draft, edit) {
  const { alternatives, line } = draft;
  const row = (alternative, index) =>
    h(
      "button.alternative",
      { type: "button", onclick: () => edit(() => draft.take(index)) },
      h("kbd", index + 1),
      line ? alternativeCells(alternative, draft.codesOf(line)) : causeCells(alternative),
    );
  return [h("h3", "Alternatives"), alternatives.length ? alternatives.map(row) : h("p.faint", "The model sees none.")];
}
