// The list of a batch's lines, a page at a time.

import { call, latestOnly } from "./api.js";
import { button, empty, fill, h, number } from "./dom.js";
import { lineCells } from "./editor.js";

const PAGE = 50;
const VIEWS = {
  pending: { label: "To review", count: "pending", order: "Least sure first", none: "Nothing left to review" },
  decided: { label: "Decided", count: "decided", order: "Latest first", none: "No decisions yet" },
  all: { label: "All lines", count: "lines", order: "In the file’s order", none: "The file has no lines" },
};

/** `onselect(line)` is called with undefined when the list is empty, and `onbatch(batch)` with fresh counts. */
export function lineQueue({ id, signal, onselect, onbatch }) {
  const nextSignal = latestOnly(signal);
  const tabs = h("div.tabs");
  const list = h("div.lines", { role: "listbox", tabindex: 0, "aria-label": "Lines" });
  const pager = h("div.pager");
  let page = { view: "pending", offset: 0, total: 0, lines: [] };
  let index = 0;

  /** Selects the line at that rank in the view, or the last one, or the line at `position` if it is on that page. */
  async function load(rank, { view = page.view, position } = {}) {
    const offset = Math.floor(Math.max(rank, 0) / PAGE) * PAGE;
    const query = { view, offset, limit: PAGE };
    const { batch, lines } = await call("GET", `batches/${id}/lines`, { query, signal: nextSignal() });
    const total = batch[VIEWS[view].count];
    if (!lines.length && offset) return load(total - 1, { view, position });
    page = { view, offset, total, lines };
    draw(batch);
    onbatch(batch);
    const found = lines.findIndex((line) => line.position === position);
    return choose(found >= 0 ? found : Math.min(Math.max(rank, 0) - offset, lines.length - 1));
  }

  function draw(batch) {
    const { view, offset, total, lines } = page;
    const tab = ([name, { label, count }]) => {
      const attributes = { type: "button", "aria-pressed": name === view, onclick: () => load(0, { view: name }) };
      return h("button", attributes, label, h("span.number", number(batch[count])));
    };
    const turn = (label, rank, disabled) => Object.assign(button("quiet", () => load(rank), label), { disabled });
    const range = total ? `${number(offset + 1)}–${number(offset + lines.length)} of ${number(total)}` : "";
    const hadFocus = element.contains(document.activeElement);
    fill(tabs, Object.entries(VIEWS).map(tab));
    fill(list, lines.length ? lines.map(row) : empty(VIEWS[view].none));
    fill(
      pager,
      h("span", VIEWS[view].order),
      h("span.number", range),
      turn("Previous", offset - PAGE, !offset),
      turn("Next", offset + PAGE, offset + PAGE >= total),
    );
    if (hadFocus) list.focus();
  }

  function row(line, each) {
    return h("div", { id: `row-${line.position}`, role: "option", onclick: () => choose(each) }, lineCells(line));
  }

  function choose(each) {
    index = each;
    return onselect(page.lines[each]);
  }

  /** Marks the line that is open, which need not be on this page. */
  function mark(position) {
    const found = page.lines.findIndex((line) => line.position === position);
    if (found >= 0) index = found;
    page.lines.forEach((_, each) => (list.children[each].ariaSelected = each === found));
    list.children[found]?.scrollIntoView({ block: "nearest" });
    list.setAttribute("aria-activedescendant", found >= 0 ? `row-${position}` : "");
  }

  function step(lines) {
    const rank = Math.max(Math.min(page.offset + index + lines, page.total - 1), 0);
    return page.lines[rank - page.offset] ? choose(rank - page.offset) : load(rank);
  }

  /** Reloads after a change: at `position` if the page still has it, or else at the line that took its place. */
  const reload = (position) => load(page.offset + index, { position });

  function advanceFrom(position) {
    const isListed = page.lines[index]?.position === position;
    if (page.view === "decided" && isListed) return load(page.offset + index + 1);
    return load(page.offset + index + (page.view === "all" && isListed ? 1 : 0));
  }

  const element = h("section.panel.queue", tabs, list, pager);
  return { element, list, mark, step, reload, advanceFrom, turn: (pages) => step(pages * PAGE) };
}
