// The list of batches, and the place to drop a file.

import { Refusal, call, poll } from "./common/api.js";
import { button, confirmed, counted, empty, fill, h, languageName, moment, number, showProblem } from "./common/dom.js";
import { forget } from "./review/memory.js";

const COLUMNS = [
  ...["File", "Language", "Added", "State"].map((label) => [label, ""]),
  ...["Certificates", "Accepted", "Decided", "To ask", "To review"].map((label) => [label, "number"]),
];

export const isWorking = (batch) => batch.state === "waiting" || batch.state === "coding";

export async function showBatches(main, service, signal) {
  const picker = h("input", { type: "file", multiple: true, hidden: true, onchange: () => take([...picker.files]) });
  const prompt = h("strong", { role: "status" });
  const formats = "CSV, TSV, Excel, Parquet, JSON Lines, plain text, CLEF, Iris, IJE or FHIR";
  const zone = h(
    "div.drop-zone",
    h("div", prompt, h("p", `${formats}, up to ${megabytes(service)}. An Ident file goes in together with its input.`)),
    button("primary", () => picker.click(), "Choose a file…"),
    picker,
  );
  const head = h(
    "tr",
    COLUMNS.map(([label, style]) => h(`th.${style}`, label)),
    h("td"),
  );
  const body = h("tbody");
  const table = h("table.list.batches", h("thead", head), body);
  const none = empty("No batches yet", "Coded files appear here.");
  const list = h("div.panel", table, none);
  const hint = "Certificates that the model is sure of are accepted. The rest wait for a coder, doubtful causes first.";
  const sheet = h("section.sheet", h("header.heading", h("div", h("h1", "Batches"), h("p", hint))), zone, list);
  const rows = new Map();

  const on = (name, listener) => main.addEventListener(name, listener, { signal });
  on("dragover", () => zone.classList.add("over"));
  on("dragleave", () => zone.classList.remove("over"));
  on("drop", (event) => take([...event.dataTransfer.files]));

  function showUploading(isUploading) {
    zone.inert = isUploading;
    zone.classList.remove("over");
    picker.value = "";
    fill(prompt, isUploading ? "Uploading…" : "Drop a file here to code it");
  }

  async function take(files) {
    if (zone.inert || !files.length) return;
    showProblem("");
    showUploading(true);
    try {
      const id = await upload(files, service);
      if (!signal.aborted) location.hash = `batches/${id}`;
    } finally {
      showUploading(false);
    }
  }

  async function refresh() {
    const { batches } = await call("GET", "batches", { signal });
    for (const [id, row] of rows) if (!batches.some((batch) => batch.id === id)) row.element.remove();
    for (const batch of batches.toReversed()) {
      if (!rows.has(batch.id)) body.prepend(rows.set(batch.id, batchRow(batch, refresh)).get(batch.id).element);
      rows.get(batch.id).update(batch);
    }
    table.hidden = !batches.length;
    none.hidden = !table.hidden;
    return batches.some(isWorking);
  }

  showUploading(false);
  const isLive = await refresh();
  fill(main, sheet);
  if (isLive) await poll(refresh, signal);
}

const megabytes = (service) => `${number(service.largest_upload / 1e6)} MB`;

async function upload(files, service) {
  const companions = files.length > 1 ? files.filter((file) => /ident/i.test(file.name)) : [];
  const [input, ...others] = files.filter((file) => !companions.includes(file));
  if (files.length > 2 || !input || others.length) {
    throw new Refusal("Give one file at a time, or one file together with its Ident file.");
  }
  const large = files.find((file) => file.size > service.largest_upload);
  if (large) throw new Refusal(`The file ${large.name} is larger than ${megabytes(service)}. Split it into parts.`);
  const add = (path, file) => call("POST", path, { query: { name: file.name }, body: file });
  const { id } = await add("batches", input);
  try {
    for (const file of companions) await add(`batches/${id}/files`, file);
  } catch (error) {
    await call("DELETE", `batches/${id}`); // It would otherwise be coded without sex and age.
    throw error;
  }
  return id;
}

/** Asks first, and resolves to whether the batch was deleted. */
export async function deleteBatch(batch) {
  const decided = counted(batch.certificates.decided + batch.certificates.query, "certificate");
  const loss = h("p", `The file, its codes and every decision (${decided}) are erased. This cannot be undone.`);
  if (!(await confirmed(`Delete ${batch.name}?`, loss, "Delete for good", { isDangerous: true }))) return false;
  await call("DELETE", `batches/${batch.id}`);
  forget(batch);
  return true;
}

function stateBadge(batch) {
  const [style, label] = {
    uploaded: ["", "Not started"],
    waiting: ["", "Waiting"],
    coding: ["decided", "Coding"],
    failed: ["failed", "Failed"],
    ready: batch.certificates.pending || batch.certificates.query ? ["pending", "In review"] : ["accepted", "Finished"],
  }[batch.state];
  return h(`span.badge.${style}`, label);
}

/** Its link and its button stay through every update, so that they keep the focus. */
function batchRow(first, refresh) {
  let batch = first;
  const cells = COLUMNS.slice(1).map(([label, style]) => h(`td.${style}`, { "data-label": label }));
  const remove = button("quiet", async () => (await deleteBatch(batch)) && refresh(), "Delete");
  const name = h(
    "td",
    h("a", { href: `#batches/${batch.id}` }, batch.name),
    batch.copy_of && h("span.faint", " coded again"),
  );

  function update(fresh) {
    batch = fresh;
    const { all, accepted, decided, query, pending } = batch.certificates;
    const lang = batch.options.lang ? languageName(batch.options.lang) : "–";
    const values = [
      lang,
      moment(batch.added_at),
      stateBadge(batch),
      ...[all, accepted, decided, query, pending].map(number),
    ];
    cells.forEach((cell, index) => fill(cell, values[index]));
  }

  return { update, element: h("tr", name, cells, h("td.number", remove)) };
}
