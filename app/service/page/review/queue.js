// The list of a batch's certificates, a page at a time, and the box that finds them.

import { call, latestOnly } from "../common/api.js";
import { codeList } from "../common/codes.js";
import { PRIVATE, button, empty, fill, h, number } from "../common/dom.js";
import { nameOf, statusMark } from "./certificate.js";

const PAGE = 50;
const VIEWS = {
  pending: { label: "To review", order: "Doubtful causes first", none: "Nothing left to review" },
  query: { label: "To ask", order: "Oldest first", none: "No question for a certifier" },
  decided: { label: "Decided", order: "Latest first", none: "No decisions yet" },
  all: { label: "All", order: "In the file’s order", none: "The file has no lines" },
};
const FOUND = { order: "Found in the whole batch", none: "Nothing was found" };

/**
 * `onselect(number)` opens a certificate, or none if the list is empty, and `onbatch(batch)` gets fresh counts.
 * `go(move)` runs a move that the coder asked for, once they may leave the open certificate.
 */
export function certificateQueue({ batch: { id, practice }, signal, go, onselect, onbatch }) {
  const nextSignal = latestOnly(signal);
  const tabs = h("div.tabs");
  const label = "Find by text, code or id";
  const finder = h("input", { type: "search", placeholder: label, "aria-label": label, maxlength: 200, ...PRIVATE });
  const list = h("div.lines", { role: "listbox", tabindex: 0, "aria-label": "Certificates" });
  const pager = h("div.pager");
  let page = { view: "pending", q: "", offset: 0, total: 0, certificates: [] };
  let index = 0;

  const typed = () => finder.value.trim().toWellFormed();
  finder.addEventListener("input", () => go(() => typed() !== page.q && load(0, { q: typed() })));
  finder.addEventListener("keydown", (event) => {
    if (!["Enter", "ArrowDown", "Escape"].includes(event.key) || event.isComposing) return;
    event.preventDefault();
    if (event.key === "Escape") show(page.view);
    list.focus();
  });

  function show(view) {
    return go(() => ((finder.value = ""), load(0, { view, q: "" })));
  }

  /** Fetches the page that has that rank, or else the last one. */
  async function fetchPage(rank, { view = page.view, q = page.q } = {}) {
    const offset = Math.floor(Math.max(rank, 0) / PAGE) * PAGE;
    const query = { view, q, offset, limit: PAGE };
    const { batch, total, certificates } = await call("GET", `batches/${id}/certificates`, {
      query,
      signal: nextSignal(),
    });
    if (!certificates.length && offset) return fetchPage(total - 1, { view, q });
    page = { view, q, offset, total, certificates };
    index = Math.min(Math.max(rank, 0) - offset, certificates.length - 1);
    draw(batch.certificates);
    onbatch(batch);
  }

  async function load(rank, where) {
    await fetchPage(rank, where);
    return choose(index);
  }

  function draw(counts) {
    const { view, q, offset, total, certificates } = page;
    const tab = ([name, { label }]) => {
      const attributes = { type: "button", "aria-pressed": name === view && !q, onclick: () => show(name) };
      return h("button", attributes, label, h("span.number", number(counts[name])));
    };
    const turn = (label, rank, disabled) =>
      Object.assign(
        button("quiet", () => go(() => load(rank)), label),
        { disabled },
      );
    const range = total ? `${number(offset + 1)}–${number(offset + certificates.length)} of ${number(total)}` : "";
    const { order, none } = q ? FOUND : VIEWS[view];
    const hadFocus = tabs.contains(document.activeElement) || pager.contains(document.activeElement);
    fill(tabs, Object.entries(VIEWS).map(tab));
    fill(list, certificates.length ? certificates.map(row) : empty(none));
    fill(
      pager,
      h("span", order === VIEWS.pending.order && !practice ? "Least sure first" : order),
      h("span.number", range),
      total > PAGE && [turn("Previous", offset - PAGE, !offset), turn("Next", offset + PAGE, offset + PAGE >= total)],
    );
    if (hadFocus) list.focus();
  }

  function row(certificate, each) {
    const codes = codeList(certificate.codes);
    if (certificate.is_cause_in_doubt)
      Object.assign(codes, { title: "The cause is in doubt" }).classList.add("in-doubt");
    return h(
      "div",
      { id: `row-${certificate.number}`, role: "option", onclick: () => go(() => choose(each)) },
      statusMark(certificate.state),
      h("span.key", { title: nameOf(certificate) }, nameOf(certificate)),
      h("span.text", { dir: "auto" }, certificate.text),
      codes,
    );
  }

  function choose(each) {
    index = each;
    return onselect(page.certificates[each]?.number);
  }

  /** Marks the certificate that is open, which need not be on this page. */
  function mark(open) {
    const found = page.certificates.findIndex((certificate) => certificate.number === open);
    if (found >= 0) index = found;
    page.certificates.forEach((_, each) => (list.children[each].ariaSelected = each === found));
    if (found >= 0) {
      // scrollIntoView would scroll a narrow page away from the certificate.
      const { offsetTop, offsetHeight } = list.children[found];
      list.scrollTop = Math.min(Math.max(list.scrollTop, offsetTop + 2 * offsetHeight - list.clientHeight), offsetTop);
    }
    list.setAttribute("aria-activedescendant", found >= 0 ? `row-${open}` : "");
  }

  function step(by) {
    const rank = Math.max(Math.min(page.offset + index + by, page.total - 1), 0);
    return page.certificates[rank - page.offset] ? choose(rank - page.offset) : load(rank);
  }

  /** After a decision: opens the certificate that followed the decided one, wherever that is now. */
  async function advanceFrom(decided) {
    const isListed = page.certificates[index]?.number === decided;
    const following = page.certificates.slice(index + isListed).map(({ number }) => number);
    await fetchPage(page.offset + index);
    const places = following.map((number) => page.certificates.findIndex((each) => each.number === number));
    const next = places.find((place) => place >= 0);
    return next === undefined ? step(page.certificates[index]?.number === decided ? 1 : 0) : choose(next);
  }

  const element = h("section.panel.queue", tabs, h("div.finder", finder), list, pager);
  return {
    element,
    list,
    finder,
    mark,
    step,
    advanceFrom,
    start: () => load(0),
    refresh: () => fetchPage(page.offset + index),
  };
}
