// One batch: being coded, failed, or ready for review and download.

import { call, download, poll } from "./api.js";
import { deleteBatch, isWorking } from "./batches.js";
import { button, counted, field, fill, h, languageName, languageSelect, number, select, showProblem } from "./dom.js";
import { lineCells } from "./editor.js";
import { showWorkbench } from "./workbench.js";

const SHARES = { accepted: "accepted", decided: "decided", pending: "to review" };
const LATEST = 12;
const ROLES = ["text", "certificate", "line", "sex", "age", "lang", "Ia", "Ib", "Ic", "Id", "Ie", "II", "sheet"];

export async function showBatch(main, service, id, signal) {
  const path = `batches/${id}`;
  let batch = await call("GET", path, { signal });
  const summary = h("div.summary");
  const notes = h("div.notes", { role: "status" });
  const body = h("div.batch-body");
  const corrections = downloadButton("corrections", "Download corrections");
  const file = downloadButton("file", "Download coded file");
  const remove = button("quiet", async () => (await deleteBatch(batch)) && (location.hash = "batches"), "Delete");
  fill(main, h("header.batch-heading", summary, h("div.actions", corrections, file, remove)), notes, body);

  function showNotes(remarks) {
    const dismiss = button("quiet", () => showNotes([]), "Dismiss");
    fill(notes, remarks.length > 0 && [h("div", remarks.map((note) => h("p", note))), dismiss]);
  }

  function downloadButton(kind, label) {
    const control = button("", save, label);
    async function save() {
      if (control.ariaBusy === "true") return;
      control.ariaBusy = true;
      showProblem("");
      fill(notes, h("p", "Preparing the download…"));
      try {
        showNotes(await download(`${path}/${kind}`));
      } catch (error) {
        showNotes([]);
        throw error;
      } finally {
        control.ariaBusy = false;
      }
    }
    return control;
  }

  function onbatch(fresh) {
    batch = fresh;
    fill(summary, summaryView(batch));
    corrections.hidden = file.hidden = batch.state !== "ready";
    corrections.disabled = !batch.decided;
    file.classList.toggle("primary", !batch.pending);
  }

  async function refresh() {
    const query = { view: "all", offset: Math.max(batch.lines - LATEST, 0), limit: LATEST };
    const page = await call("GET", `${path}/lines`, { query, signal });
    showProblem("");
    onbatch(page.batch);
    if (isWorking(batch)) fill(body, progressView(batch, page.lines));
    return isWorking(batch);
  }

  async function follow() {
    onbatch(batch);
    if (isWorking(batch)) await poll(refresh, signal);
    if (signal.aborted) return;
    showNotes(batch.notes);
    if (batch.state === "ready") await showWorkbench(body, batch, signal, onbatch);
    else fill(body, startForm(batch, service, start));
  }

  async function start(json) {
    batch = await call("POST", `${path}/start`, { json, signal });
    await follow();
  }

  await follow();
}

function summaryView(batch) {
  const segment = (kind) => {
    const part = h(`span.${kind}`);
    part.style.flexGrow = batch[kind];
    return part;
  };
  const share = ([kind, label]) => h("span", h(`span.status.${kind}`), h("strong", number(batch[kind])), label);
  const facts = [batch.options.lang && languageName(batch.options.lang), batch.lines && counted(batch.lines, "line")];
  return [
    h("div", h("h1", batch.name), h("p", facts.filter(Boolean).join(" · "))),
    batch.lines > 0 &&
      h("div.shares", h("p", Object.entries(SHARES).map(share)), h("div.bar", Object.keys(SHARES).map(segment))),
  ];
}

function progressView(batch, latest) {
  const expected = Math.max(batch.expected ?? 0, batch.lines);
  const count = batch.expected ? ` ${number(batch.lines)} of ${counted(expected, "line")}` : ` ${number(batch.lines)}`;
  const heading = batch.state === "waiting" ? "Waiting for its turn" : batch.lines ? "Coding" : "Reading the file";
  const measure = batch.lines && batch.expected ? { max: expected, value: batch.lines } : {};
  return h(
    "section.panel.notice",
    h("h2", heading, batch.lines > 0 && h("span.faint", count)),
    h("progress", { "aria-label": heading, ...measure }),
    h("p", "You can leave this page. Review starts when every line is coded."),
    latest.length > 0 && h("div.lines", { "aria-hidden": true }, latest.map((line) => h("div", lineCells(line)))),
  );
}

const inTermsOfTheForm = (message) =>
  message
    .replace(/--column (\w+)=NAME/g, "the “$1” field below")
    .replace(/--column (\w+)=/g, "a dash in the “$1” field below")
    .replace(/--encoding/g, "the encoding")
    .replace(/--lang( [A-Z]+\b)?/g, "the language below");

/** For a file that failed or was never started: what the reader can be told about it. */
function startForm({ error, options }, service, start) {
  const lang = languageSelect(service, options.lang ?? "");
  const format = select([["", "From the file"], ...service.formats.map((name) => [name, name])], options.format);
  const encoding = h("input", { value: options.encoding, placeholder: "From the file", autocomplete: "off" });
  const written = (role) => (options.columns[role] === "" ? "-" : options.columns[role]);
  const columns = ROLES.map((role) => [role, h("input", { value: written(role), autocomplete: "off" })]);
  const onsubmit = (event) => {
    event.preventDefault();
    const filled = columns.filter(([, input]) => input.value.trim());
    const named = filled.map(([role, input]) => [role, input.value.trim().replace(/^-$/, "")]);
    const chosen = { lang: lang.value || null, format: format.value || null, encoding: encoding.value.trim() || null };
    return start({ ...chosen, columns: Object.fromEntries(named) });
  };
  return h(
    "form.panel.notice",
    { onsubmit },
    h("h2", error ? "This file could not be coded" : "This file has not been coded yet"),
    error && h("p.problem", { role: "alert" }, inTermsOfTheForm(error)),
    h("div.fields", field("Language", lang), field("Format", format), field("Encoding", encoding)),
    h(
      "details",
      { open: error.includes("column") },
      h("summary", "Name the table’s columns (a dash means none)"),
      h("div.fields", columns.map(([role, input]) => field(role, input))),
    ),
    h("div.actions", h("button.primary", error ? "Try again" : "Start")),
  );
}
