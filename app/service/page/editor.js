// Draws a batch's lines: in a list, in their certificate, and open for review.

import { alternativeCells, codeCells, codeList, highlighted, lineName, listed, percent, reviewBadge } from "./codes.js";
import { counted, h, moment, number } from "./dom.js";

const currentCodes = (line) => (line.decision ?? line).codes;

function statusMark(line) {
  const kind = line.decision ? "decided" : line.review ? "pending" : "accepted";
  const label = { decided: "Decided", pending: "To review", accepted: "Accepted" }[kind];
  return h(`span.status.${kind}`, { role: "img", title: label, "aria-label": label });
}

/** A line as a row of a list, which has room for the start of its text. */
export function lineCells(line) {
  const text = h("span.text", { dir: "auto" }, line.text.slice(0, 300));
  const share = h("span.number", line.is_given ? "" : percent(line.confidence));
  return [statusMark(line), text, codeList(currentCodes(line)), share];
}

export function certificateView(lines, current, open) {
  const { certificate, sex, age, row } = current;
  const facts = [[null, "male", "female"][sex], age !== null && counted(Math.round(age * 10) / 10, "year")];
  const about = [...facts, row && `row ${number(row)} of the file`].filter(Boolean).join(" · ");
  const lineRow = (line) =>
    h(
      "button.certificate-line",
      { type: "button", "aria-current": line.position === current.position, onclick: () => open(line) },
      h("span.line-name", lineName(line.line)),
      h("span", { dir: "auto" }, line.text),
      codeList(currentCodes(line)),
      statusMark(line),
    );
  const heading = certificate ? `Certificate ${certificate}` : "A line with no certificate";
  return [h("h2.caption", heading, h("span", about)), lines.map(lineRow)];
}

export function lineView(draft, edit) {
  const { line, codes } = draft;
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
  return [
    h("p.line-text", { dir: "auto" }, line.text.trim() ? highlighted(line, codes) : h("span.faint", "A blank line")),
    h("div.doubts", standing(line), draft.isEdited && h("span.badge", "Edited, not saved yet")),
    codes.length ? h("ol.draft", codes.map(codeRow)) : h("p.draft.no-codes", "No code: the line holds no diagnosis."),
  ];
}

function standing(line) {
  if (line.is_given) return [h("span.badge.accepted", "Coded in the file already"), "These codes are never replaced."];
  const model = `The model gave ${listed(line.codes)}, ${percent(line.confidence)} sure`;
  if (line.decision) return [h("span.badge.decided", `Decided ${moment(line.decision.made_at)}`), model];
  return [line.review ? reviewBadge(line.review) : h("span.badge.accepted", "Accepted"), model];
}

export function alternativesView(draft, edit) {
  const row = (alternative, index) =>
    h(
      "button.alternative",
      { type: "button", onclick: () => edit(() => draft.take(index)) },
      h("kbd", index + 1),
      alternativeCells(alternative, draft.codes),
    );
  const { alternatives } = draft;
  return [h("h3", "Alternatives"), alternatives.length ? alternatives.map(row) : h("p.faint", "The model sees none.")];
}
