// How codes, confidences and evidence look, wherever they are shown.

import { h } from "./dom.js";

const TINTS = 5;

export const dotted = (code) => (code.length > 3 ? `${code.slice(0, 3)}.${code.slice(3)}` : code);
export const listed = (codes) => codes.map(dotted).join(" ") || "no code";
export const lineName = (number) => ["Ia", "Ib", "Ic", "Id", "Ie", "II"][number - 1] ?? "";
export const codeList = (codes) => h(codes.length ? "span.codes" : "span.faint", listed(codes));
export const reviewBadge = (review) => h("span.badge.pending", review[0].toUpperCase() + review.slice(1));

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
    h("span.title", title || h("span.warning", "Not a listed code"), " ", words && h("q", { dir: "auto" }, words)),
    evidence ? confidence(evidence.confidence) : h("span.faint", line.is_given ? "in the file" : "added"),
  ];
}

/** An alternative, with the weight on how it differs from `codes`. */
export function alternativeCells(alternative, codes) {
  const isNew = (code) => !codes.includes(code);
  const dropped = codes.filter((code) => !alternative.codes.includes(code));
  const titles = alternative.titles.filter((_, index) => isNew(alternative.codes[index]));
  const change = titles.join("; ") || (dropped.length ? `Without ${listed(dropped)}` : "");
  const parts = alternative.codes.map((code) => [h(isNew(code) ? "span" : "span.faint", dotted(code)), " "]);
  const coding = parts.length ? h("span.codes", parts) : codeList([]);
  return [coding, h("span.title", change), confidence(alternative.confidence)];
}
