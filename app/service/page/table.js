// A batch's deaths by cause, as they stand.

import { call, latestOnly } from "./common/api.js";
import { capitalised, field, fill, h, number, select } from "./common/dom.js";

const FIGURES = ["Deaths", "Share", "In review"];

export async function showTable(container, batch, signal) {
  const nextSignal = latestOnly(signal);
  const body = h("tbody");

  async function load(list) {
    const { lists, rows } = await call("GET", `batches/${batch.id}/table`, { query: { list }, signal: nextSignal() });
    fill(
      body,
      rows.map((row) => causeRow(row, rows[0].deaths)),
    );
    return lists;
  }

  const lists = await load();
  const menu = select(Object.entries(lists).map(([name, title]) => [name, capitalised(title)]));
  menu.addEventListener("change", () => load(menu.value));
  const hint = "Coders’ decisions are in it. A cause that is in review is counted as it stands, and may change.";
  const head = h(
    "tr",
    h("th", "Cause"),
    FIGURES.map((name) => h("th.number", name)),
  );
  fill(
    container,
    h(
      "section.sheet.by-cause",
      h("header.heading", h("div", h("h2", "Deaths by underlying cause"), h("p.faint", hint)), field("List", menu)),
      h("div.panel", h("table.list", h("thead", head), body)),
    ),
  );
}

function causeRow({ title, depth, deaths, in_review }, total) {
  const name = h("td", title);
  name.style.paddingLeft = `${0.8 + 1.2 * Math.max(depth - 1, 0)}rem`;
  const figures = [number(deaths), `${((100 * deaths) / total).toFixed(1)}%`, in_review ? number(in_review) : "–"];
  return h(
    `tr.depth-${depth}`,
    name,
    figures.map((figure) => h("td.number", figure)),
  );
}
