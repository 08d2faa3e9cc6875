// How codes, confidences and evidence look, wherever they are shown.

import { capitalised, h } from "./dom.js";
import { titleOf } from "./titles.js";

const TINTS = 5;

export const dotted = (code) => (code.length > 3 ? `${code.slice(0, 3)}.${code.slice(3)}` : code);
export const listed = (codes) => codes.map(dotted).join(" ") || "no code";
export const lineName = (number) => ["Ia", "Ib", "Ic", "Id", "Ie", "II"][number - 1] ?? "";
export const codeList = (codes) => h(codes.length ? "span.codes" : "span.faint", listed(codes));

/** A sentence of the service's, with its codes written as the page writes them. What it quotes stays as it is. */
export const readable = (text) =>
  capitalised(text).replace(/“[^”]*”|\b[A-Z]\d{3,4}\b/g, (found) => (found[0] === "“" ? found : dotted(found)));
export const reviewBadge = (review) => h("span.badge.pending", readable(review));
export const causeBadge = (review) => reviewBadge(review.replace("low confidence", "the selector is not sure enough"));

/** Rounded down, so that only certainty reads as 100%. */
export const percent = (share) => (share < 0.01 ? "<1%" : `${Math.floor(share * 100 + 1e-9)}%`);

export function confidence(share) {
  const bar = h("span");
  bar.style.width = `${share * 100}%`;
  return h("span.confidence", { title: "Confidence" }, h("span.gauge", bar), h("span.number", percent(share)));
}

/** Codes that rest on the same words share a tint. */
function tint(line, index) {
  const starts = line.evidence.map(({ start }) => start);
  return `tint-${[...new Set(starts)].indexOf(starts[index]) % TINTS}`;
}

/** The line's text, with the evidence marked for those of the model's codes that are among `codes`. */
export function highlighted(line, codes = line.codes) {
  const characters = [...line.text]; // Offsets count code points, and a string's own indices do not.
  const spans = line.evidence.map((evidence, index) => ({ ...evidence, index }));
  const parts = [];
  let shown = 0;
  for (const { code, start, end, index } of spans.sort((a, b) => a.start - b.start)) {
    const from = Math.max(start, shown);
    if (from >= end || !codes.includes(code)) continue;
    const mark = h(`mark.${tint(line, index)}`, characters.slice(from, end).join(""));
    parts.push(characters.slice(shown, from).join(""), mark);
    shown = end;
  }
  return [...parts, characters.slice(shown).join("")];
}

/** A code with its title and, if the model gave it, its words and its confidence. */
export function codeCells(line, code, title) {
  const index = line.codes.indexOf(code);
  const evidence = !line.is_given && line.evidence[index];
  const words = evidence && [...line.text].slice(evidence.start, evidence.end).join("");
  return [
    h(`span.code.${evidence ? tint(line, index) : ""}`, dotted(code)),
    h("span.title", titleOf(code, title), " ", words && h("q", { dir: "auto" }, words)),
    evidence ? confidence(evidence.confidence) : h("span.faint", line.is_given ? "in the file" : "added"),
  ];
}

/** An alternative, with the weight on how it differs from `codes`. */
export function alternativeCells(alternative, codes) {
  const isNew = (code) => !codes.includes(code);
  const dropped = codes.filter((code) => !alternative.codes.includes(code));
  const titles = alternative.codes.flatMap((code, at) =>
    isNew(code) ? ["; ", titleOf(code, alternative.titles[at])] : [],
  );
  const change = titles.length ? titles.slice(1) : dropped.length > 0 && `Without ${listed(dropped)}`;
  const parts = alternative.codes.map((code) => [h(isNew(code) ? "span" : "span.faint", dotted(code)), " "]);
  const coding = parts.length ? h("span.codes", parts) : codeList([]);
  return [coding, h("span.title", change), confidence(alternative.confidence)];
}

/** What the rest of the certificate did to a line's codes. */
export function changeNotes(changes) {
  const what = ({ was, code }) => (!was ? `${code} is added` : code ? `${was} becomes ${code}` : `${was} is removed`);
  return changes.map((change) => h("p.context", readable(`In context, ${what(change)}: ${change.reason}`)));
}

/** An underlying cause, with its confidence if the selector gave it. */
export function causeCells({ cause, title, confidence: share }) {
  if (!cause) return [h("span.title.faint", "No cause: there is no code to select from")];
  return [h("span.code", dotted(cause)), h("span.title", titleOf(cause, title)), share != null && confidence(share)];
}
