// What a coder is asked before a decision is saved.

import { listed, readable } from "../common/codes.js";
import { PRIVATE, confirmed, counted, field, fill, h, number } from "../common/dom.js";

const MOST_WORDINGS = 200;
const total = (wordings) => wordings.reduce((sum, { lines }) => sum + lines, 0);

/** Shows the wordings that would change. Resolves to whether accepted lines are among them, or to null if cancelled. */
export async function askAboutEqualLines({ wordings: equal, left_out }, codes) {
  const wordings = equal.filter((wording) => !wording.is_accepted || String(wording.codes) !== String(codes));
  if (!wordings.length && !left_out) return false;
  const accepted = wordings.filter((wording) => wording.is_accepted);
  const row = ({ text, codes, lines, is_accepted }) =>
    h(
      `tr.${is_accepted ? "kept" : ""}`,
      h("td", { dir: "auto" }, text.trim() || h("span.faint", "A blank line")),
      h("td", h("span.codes", listed(codes)), is_accepted && " accepted"),
      h("td.number", number(lines)),
    );
  const head = h("tr", h("th", "Wording"), h("th", "Codes now"), h("th.number", "Lines"));
  const count = () => counted(total(wordings) - (also.checked ? 0 : total(accepted)), "more line");
  const also = h("input", { type: "checkbox", onchange: () => fill(changing, count()) });
  const changing = h("span", count());
  const content = [
    h("p", changing, " will get ", h("span.codes", listed(codes)), "."),
    wordings.length > 0 &&
      h("div.scrolls", h("table.list", h("thead", head), h("tbody", wordings.slice(0, MOST_WORDINGS).map(row)))),
    wordings.length > MOST_WORDINGS && h("p", `${counted(wordings.length - MOST_WORDINGS, "rarer spelling")} follow.`),
    accepted.length > 0 &&
      h("label", also, ` Also change the ${counted(total(accepted), "line")} that the model accepted`),
    left_out > 0 && h("p.faint", `Left out for the sex or age: ${counted(left_out, "line")}.`),
  ];
  return (await confirmed("Use these codes for equal lines?", content, "Use for these lines")) ? also.checked : null;
}

export function askDespite(warnings) {
  const content = warnings.map((warning) => h("p.warning", `${readable(warning)}.`));
  return confirmed("Accept this certificate?", content, "Accept anyway", { isDangerous: true });
}

/** Resolves to the note, or to null if cancelled. */
export async function askForNote(heading, label, action, value) {
  const input = h("input", { value, maxlength: 1000, ...PRIVATE });
  return (await confirmed(heading, field(label, input), action)) ? input.value.trim().toWellFormed() : null;
}
