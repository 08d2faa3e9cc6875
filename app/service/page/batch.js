// One batch: its heading and downloads, over whichever view its state and the address call for.

import { deleteBatch, isWorking } from "./batches.js";
import { call, download, poll } from "./common/api.js";
import { codeList } from "./common/codes.js";
import { button, confirmed, counted, fill, h, languageName, number, showProblem } from "./common/dom.js";
import { forget, unsavedCount } from "./review/memory.js";
import { showWorkbench } from "./review/workbench.js";
import { showSetup } from "./setup.js";
import { showTable } from "./table.js";

const SHARES = { accepted: "accepted", decided: "decided", query: "to ask", pending: "to review" };
const LATEST = 12;
const DOWNLOADS = [
  ["file", "Coded file", "Your file with its codes and causes", () => true],
  ["causes", "Underlying causes", "A row a certificate, with coders and questions", (batch) => batch.practice],
  ["corrections", "Corrections", "Decided lines, for a dictionary or for training", (batch) => batch.decided],
];
const NO_CAUSES =
  "This batch was coded before underlying causes were selected. “Code again”, under Columns, adds them.";
/** A batch's notes are shown on the first visit. */
const noted = new Set();

export async function showBatch(main, service, id, tab = "", signal) {
  const path = `batches/${id}`;
  let batch = await call("GET", path, { signal });
  const summary = h("div.summary");
  const notes = h("div.notes", { role: "status" });
  const body = h("div.batch-body", h("p.empty.loading", "Loading…"));
  const link = (name, label) => h("a", { href: `#${path}/${name}`, "aria-current": name === tab && "page" }, label);
  const tabs = h("nav.tabs", { "aria-label": "The batch" });
  const files = DOWNLOADS.map(([kind, label, meaning]) =>
    button("", () => save(kind), label, h("span.faint", meaning)),
  );
  const menu = h("details.menu", h("summary", "Download"), h("div.panel", files));
  const remove = button("quiet", async () => (await deleteBatch(batch)) && (location.hash = "batches"), "Delete");
  fill(main, h("header.batch-heading", summary, tabs, h("div.actions", menu, remove)), notes, body);
  addEventListener("click", ({ target }) => menu.contains(target) || (menu.open = false), { signal });

  const resume = () => body.querySelector("[role=listbox]")?.focus({ preventScroll: true });

  function showNotes(remarks) {
    const dismiss = button("quiet", () => (showNotes([]), resume()), "Dismiss");
    fill(
      notes,
      remarks.length > 0 && [
        h(
          "div",
          remarks.map((note) => h("p", note)),
        ),
        dismiss,
      ],
    );
  }

  async function save(kind) {
    menu.open = false;
    menu.inert = true;
    resume();
    showProblem("");
    fill(notes, h("p", "Preparing the download…"));
    const unsaved = unsavedCount(batch);
    let remarks = [];
    try {
      remarks = await download(`${path}/${kind}`);
      if (unsaved) remarks.push(`It lacks your unsaved edits in ${counted(unsaved, "certificate")}.`);
    } finally {
      showNotes(remarks);
      menu.inert = false;
    }
  }

  function onbatch(fresh) {
    batch = fresh;
    fill(summary, summaryView(batch));
    menu.hidden = tabs.hidden = batch.state !== "ready";
    menu.classList.toggle("primary", !batch.certificates.pending);
    DOWNLOADS.forEach(([, , , isOffered], index) => (files[index].disabled = !isOffered(batch)));
  }

  async function refresh() {
    const query = { view: "all", offset: Math.max(batch.lines - LATEST, 0), limit: LATEST };
    const page = await call("GET", `${path}/lines`, { query, signal });
    onbatch(page.batch);
    if (isWorking(batch)) fill(body, progressView(batch, page.lines));
    return isWorking(batch);
  }

  async function follow() {
    onbatch(batch);
    if (isWorking(batch)) await poll(refresh, signal);
    if (signal.aborted) return;
    fill(tabs, link("", "Review"), batch.practice ? link("table", "Table by cause") : null, link("columns", "Columns"));
    if (batch.state !== "ready") return showSetup(body, batch, service, signal, start);
    if (tab === "columns") return showSetup(body, batch, service, signal, recode);
    if (tab === "table") return showTable(body, batch, signal);
    const remarks = batch.practice === null ? [NO_CAUSES, ...batch.notes] : batch.notes;
    showNotes(noted.has(String([id, remarks])) ? [] : remarks);
    noted.add(String([id, remarks]));
    return showWorkbench(body, batch, signal, onbatch);
  }

  async function start(json) {
    batch = await call("POST", `${path}/start`, { json, signal });
    tab = "";
    await follow();
  }

  async function recode(json) {
    const unsaved = unsavedCount(batch);
    const loss = h("p", `Your unsaved edits in ${counted(unsaved, "certificate")} will not be taken over.`);
    if (unsaved && !(await confirmed("Code again?", loss, "Code again", { isDangerous: true }))) return;
    const queued = await call("POST", `${path}/recode`, { json, signal });
    if (!queued.copy_of) forget(batch);
    location.hash = `batches/${queued.id}`;
  }

  await follow();
}

function summaryView({ name, options, lines, practice, certificates: counts }) {
  const segment = (kind) => {
    const part = h(`span.${kind}`);
    part.style.flexGrow = counts[kind];
    return part;
  };
  const share = ([kind, label]) => h("span", h(`span.status.${kind}`), h("strong", number(counts[kind])), label);
  const size = practice === "" ? counted(lines, "line") : counted(counts.all, "certificate");
  const facts = [options.lang && languageName(options.lang), lines && size, practice === "us" && "US rules"];
  return [
    h("div", h("h1", { title: name }, name), h("p", facts.filter(Boolean).join(" · "))),
    lines > 0 &&
      h("div.shares", h("p", Object.entries(SHARES).map(share)), h("div.bar", Object.keys(SHARES).map(segment))),
  ];
}

function progressView(batch, latest) {
  const expected = Math.max(batch.expected ?? 0, batch.lines);
  const count = batch.expected
    ? `${number(batch.lines)} of ${counted(expected, "line")}`
    : counted(batch.lines, "line");
  const heading = batch.state === "waiting" ? "Waiting for its turn" : batch.lines ? "Coding" : "Reading the file";
  const measure = batch.lines && batch.expected ? { max: expected, value: batch.lines } : {};
  const row = (line) => h("div", h("span.text", { dir: "auto" }, line.text.slice(0, 300)), codeList(line.codes));
  return h(
    "section.panel.notice",
    h("h2", heading, batch.lines > 0 && h("span.faint", ` ${count}`)),
    h("progress", { "aria-label": heading, ...measure }),
    h("p", "You can leave this page. Review starts when every line is coded."),
    latest.length > 0 && h("div.lines", { "aria-hidden": true }, latest.map(row)),
  );
}
