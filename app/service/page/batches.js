// The list of batches, and the place to drop a file.

import { Refusal, call, poll } from "./api.js";
import { button, confirmed, counted, empty, field, fill, h, languageName, languageSelect } from "./dom.js";
import { moment, number, showProblem } from "./dom.js";

const COLUMNS = ["File", "Language", "Added", "State"];
const COUNTS = ["Lines", "Accepted", "Decided", "To review"];

export const isWorking = (batch) => batch.state === "waiting" || batch.state === "coding";

export async function showBatches(main, service, signal) {
  const lang = languageSelect(service);
  const picker = h("input", { type: "file", multiple: true, hidden: true, onchange: () => take([...picker.files]) });
  const prompt = h("strong", { role: "status" });
  const formats = "CSV, TSV, Excel, Parquet, JSON Lines, plain text, CLEF, Iris, IJE or FHIR";
  const zone = h(
    "div.drop-zone",
    h("div", prompt, h("p", `${formats}, up to ${megabytes(service)}. An Ident file goes in together with its input.`)),
    field("Language of the file", lang),
    button("primary", () => picker.click(), "Choose a file…"),
    picker,
  );
  const list = h("div.panel.scrolls");
  const hint = "Lines that the model is sure of are accepted. The rest wait for a coder, least sure first.";
  const sheet = h("section.sheet", h("header.heading", h("div", h("h1", "Batches"), h("p", hint))), zone, list);
  let shown;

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
      const id = await upload(files, lang.value || null, service);
      if (!signal.aborted) location.hash = `batches/${id}`;
    } finally {
      showUploading(false);
    }
  }

  async function refresh() {
    const { batches } = await call("GET", "batches", { signal });
    if (JSON.stringify(batches) !== shown) {
      fill(list, batches.length ? table(batches, refresh) : empty("No batches yet", "Coded files appear here."));
    }
    shown = JSON.stringify(batches);
    return batches.some(isWorking);
  }

  showUploading(false);
  const isLive = await refresh();
  fill(main, sheet);
  if (isLive) await poll(refresh, signal);
}

const megabytes = (service) => `${number(service.largest_upload / 1e6)} MB`;

async function upload(files, lang, service) {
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
  await call("POST", `batches/${id}/start`, { json: { lang } });
  return id;
}

/** Asks first, and resolves to whether the batch was deleted. */
export async function deleteBatch(batch) {
  const loss = `The file, its codes and ${counted(batch.decided, "decided line")} are erased. This cannot be undone.`;
  if (!(await confirmed(`Delete ${batch.name}?`, loss, "Delete for good"))) return false;
  await call("DELETE", `batches/${batch.id}`);
  return true;
}

function stateBadge(batch) {
  const [style, label] = {
    uploaded: ["", "Not started"],
    waiting: ["", "Waiting"],
    coding: ["decided", "Coding"],
    failed: ["failed", "Failed"],
    ready: batch.pending ? ["pending", "In review"] : ["accepted", "Finished"],
  }[batch.state];
  return h(`span.badge.${style}`, label);
}

function table(batches, refresh) {
  const row = (batch) =>
    h(
      "tr",
      h("td", h("a", { href: `#batches/${batch.id}` }, batch.name)),
      h("td", batch.options.lang ? languageName(batch.options.lang) : "–"),
      h("td", moment(batch.added_at)),
      h("td", stateBadge(batch)),
      [batch.lines, batch.accepted, batch.decided, batch.pending].map((count) => h("td.number", number(count))),
      h("td.number", button("quiet", async () => (await deleteBatch(batch)) && refresh(), "Delete")),
    );
  const names = [COLUMNS.map((name) => h("th", name)), COUNTS.map((name) => h("th.number", name)), h("td")];
  return h("table.batches", h("thead", h("tr", names)), h("tbody", batches.map(row)));
}
