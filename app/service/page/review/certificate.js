// Draws a whole certificate: the person, the lines with their codes, and the underlying cause.

import { causeBadge, causeCells, changeNotes, dotted, lineName, percent, readable } from "../common/codes.js";
import { counted, h, moment, number } from "../common/dom.js";
import { titleOf } from "../common/titles.js";
import { CAUSE, isInDoubt } from "./draft.js";

export const STATES = { pending: "To review", query: "Ask the certifier", decided: "Decided", accepted: "Accepted" };
const PREGNANCIES = {
  no: "not pregnant",
  yes: "pregnant, or within 42 days",
  "past year": "pregnant in the past year",
};
const ACTIONS = { accept: "Accepted", query: "Set aside to ask the certifier", review: "Sent back to review" };

export const nameOf = ({ key, row }) => key || `row ${row}`;

export function statusMark(state, label = STATES[state]) {
  return h(`span.status.${state}`, { role: "img", title: label, "aria-label": label });
}

/** Who did what to it last; empty if nobody has. */
export function lastDecision({ decision }) {
  if (!decision) return "";
  return `${ACTIONS[decision.action]} by ${decision.coder}, ${moment(decision.made_at)}`;
}

function ageOf(years) {
  if (years >= 1 || years === 0) return counted(Math.round(years * 10) / 10, "year");
  const days = years * 365.25;
  if (days < 1) return counted(Math.round(days * 24), "hour");
  return days < 60 ? counted(Math.round(days), "day") : counted(Math.round(years * 12), "month");
}

export function certificateView(draft, open) {
  const { certificate } = draft;
  const { key, sex, age, manner, pregnancy, injury, row, decision, state } = certificate;
  const facts = [[null, "male", "female"][sex], age !== null && ageOf(age), manner && `manner: ${manner}`];
  const unread = (certificate.unread.match(/\w+/g) ?? []).map((fact) => `${fact} not understood`);
  const about = [...facts, PREGNANCIES[pregnancy], ...unread, key && row && `row ${number(row)}`]
    .filter(Boolean)
    .join(" · ");
  const isStale = decision?.action === "accept" && state === "pending";
  const item = (style, which, ...content) =>
    h(`div.${style}`, { "aria-current": which === draft.open, onclick: () => open(which) }, content);
  return [
    h("h2.caption", key ? `Certificate ${key}` : `Row ${number(row)}`, h("span", about)),
    decision &&
      h(
        `p.standing.${state}`,
        lastDecision(certificate),
        isStale && ", but it has changed since",
        decision.note && [": ", h("q", decision.note)],
      ),
    h(
      "div.scrolls",
      certificate.lines.map((line) => item("certificate-line", line, lineCells(draft, line))),
      !certificate.lines.length && h("p.injury.faint", "The certificate has no lines."),
      injury && h("p.injury", h("span.faint", "How the injury occurred: "), h("span", { dir: "auto" }, injury)),
    ),
    draft.reading.selection && item("cause", CAUSE, causeView(draft)),
  ];
}

function lineCells(draft, line) {
  const codes = draft.codesOf(line);
  const code = (each) => h("p.coded", h("span.codes", dotted(each)), titleOf(each, draft.title(each)));
  const state = line.decision ? "decided" : isInDoubt(line) ? "pending" : "accepted";
  return [
    h("span.line-name", lineName(line.line)),
    h(
      "div",
      h("p.written", h("span", { dir: "auto" }, line.text), line.interval && h("span.interval", line.interval)),
      codes.length ? codes.map(code) : h("p.coded", "no code"),
      changeNotes(draft.inContext(line)?.changes ?? []),
    ),
    draft.hasEdited(line) ? statusMark("edited", "Edited, not saved yet") : statusMark(state),
  ];
}

function causeView({ certificate, reading: { selection }, cause, shownCause, isEdited }) {
  const isSettled = certificate.state === "decided" && !isEdited;
  const other = (each) => [
    " ",
    h("span.codes", { title: each.title }, dotted(each.cause)),
    ` ${percent(each.confidence)}`,
  ];
  const others = selection.alternatives.slice(0, 3);
  return [
    h("h3", "Underlying cause", certificate.underlying && h("span", `The file has ${dotted(certificate.underlying)}`)),
    h("div.code-row", causeCells(shownCause)),
    !cause && !isSettled && selection.review && h("div.doubts", causeBadge(selection.review)),
    h(
      "p.reason",
      cause && `Chosen by a coder. The selector gives ${dotted(selection.cause) || "none"}. `,
      readable(selection.reason),
    ),
    others.length > 0 && h("p.reason", "Or", others.map(other)),
  ];
}
