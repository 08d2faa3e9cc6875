// How a file is read: its first rows with each column's role, and its language.

import { call, latestOnly } from "./common/api.js";
import { field, fill, h, languageOptions, select } from "./common/dom.js";

const LINES = ["Ia", "Ib", "Ic", "Id", "Ie", "II"];
const ROLES = {
  "": "Not used",
  ignore: "Diagnoses to leave out",
  text: "Text of a line",
  certificate: "Certificate’s id",
  line: "Line number",
  interval: "Interval",
  sex: "Sex",
  age: "Age",
  age_unit: "Unit of the age",
  birth_date: "Date of birth",
  death_date: "Date of death",
  manner: "Manner of death",
  pregnancy: "Pregnancy",
  injury: "How the injury occurred",
  underlying: "Known underlying cause",
  year: "Year",
  lang: "Language",
  ...Object.fromEntries(LINES.map((line) => [line, `Text of ${line}`])),
  ...Object.fromEntries(LINES.map((line) => [`interval_${line}`, `Interval of ${line}`])),
};
const SHARED_ROLES = ["ignore", "II"];
const UNSTATED = "-";

const inTermsOfTheForm = (message) =>
  message
    .replace(/--column sheet=NAME/g, "the sheet’s field")
    .replace(/--column \w+=NAME/g, "the menu above a column")
    .replace(/--column (\w+)=(?:'([^']*)'|([^\s;']*[^\s,;']))/g, (_, role, quoted, bare) => {
      return `“${quoted ?? bare}” as “${ROLES[role] ?? role}”`;
    })
    .replace(/--column \w+=/g, "that column the role “Not used”")
    .replace(/--encoding/g, "the encoding")
    .replace(/--lang( [A-Z]+\b)?/g, "the language");

/** `start(options)` codes the batch. The language is never guessed: a wrong one garbles a file that is not Unicode. */
export async function showSetup(container, batch, service, signal, start) {
  const nextSignal = latestOnly(signal);
  const { options, state } = batch;
  const { sheet: sheetName, ...named } = options.columns;
  const given = options.lang ?? (state === "uploaded" ? "" : UNSTATED);
  const others = service.languages.includes(options.lang) || !options.lang ? [] : [[options.lang, options.lang]];
  const lang = select(
    [["", "Choose…"], ...languageOptions(service), ...others, [UNSTATED, "Other, or in the file"]],
    given,
  );
  const format = select([["", "From the file"], ...service.formats.map((name) => [name, name])], options.format);
  const practice = select(
    [
      ["", "Usual for the format"],
      ["who", "WHO"],
      ["us", "United States"],
    ],
    options.practice,
  );
  const encoding = h("input", { value: options.encoding, placeholder: "From the file", autocomplete: "off" });
  const sheet = h("input", { value: sheetName, placeholder: "From the file", autocomplete: "off" });
  const remarks = h("div.remarks");
  const rows = h("div.scrolls");
  const panel = h("div.panel", rows);
  const submit = h("button.primary", state === "ready" ? "Code again" : "Start coding");
  let preview;

  const chosen = () => ({
    lang: lang.value === UNSTATED ? null : lang.value || null,
    format: format.value || null,
    encoding: encoding.value.trim() || null,
    practice: practice.value || null,
    columns: { ...named, ...(sheet.value.trim() && { sheet: sheet.value.trim() }) },
  });
  const roleOf = (column) => preview.roles[column] || Object.keys(named).find((role) => isNamed(role, column)) || "";
  const isNamed = (role, column) =>
    named[role] && (named[role] === preview.header[column] || named[role].split(",").includes(`#${column + 1}`));

  function assign(column, role) {
    const others = (role) => [...preview.header.keys()].filter((at) => at !== column && roleOf(at) === role);
    const names = (all) => (all.length === 1 ? preview.header[all[0]] : all.map((at) => `#${at + 1}`).join(","));
    if (roleOf(column)) named[roleOf(column)] = names(others(roleOf(column)));
    if (role) named[role] = names([...(SHARED_ROLES.includes(role) ? others(role) : []), column]);
  }

  function heading(name, column) {
    const role = roleOf(column);
    const menu = select(Object.entries({ ...ROLES, [role]: ROLES[role] ?? role }), role);
    Object.assign(menu, { ariaLabel: `Role of ${name}`, disabled: !preview.has_columns || !name });
    menu.addEventListener("change", () => assign(column, menu.value));
    return h(`th.${role ? "" : "unused"}`, menu, h("div", name));
  }

  /** `failure` is why coding failed, which may lie further down the file than a preview reads. */
  async function refresh(failure) {
    submit.disabled = true;
    try {
      preview = await call("POST", `batches/${batch.id}/preview`, { json: chosen(), signal: nextSignal() });
    } finally {
      submit.disabled = false;
    }
    const { header, error, notes, has_certificates } = preview;
    const focused = [...rows.querySelectorAll("select")].indexOf(document.activeElement);
    const row = (cells) =>
      h(
        "tr",
        cells.map((cell, at) => h(`td.${roleOf(at) ? "" : "unused"}`, { dir: "auto" }, cell)),
      );
    fill(rows, h("table.list.preview", h("thead", h("tr", header.map(heading))), h("tbody", preview.rows.map(row))));
    rows.querySelectorAll("select")[focused]?.focus();
    const needsLanguage = !lang.value && error.includes("--lang");
    panel.hidden = !header.length;
    fill(
      remarks,
      needsLanguage
        ? h("p.notes", "The file is not Unicode. Choose its language to see its rows.")
        : (error || failure) && h("p.problem", { role: "alert" }, inTermsOfTheForm(error || failure)),
      notes.map((note) => h("p.faint", inTermsOfTheForm(note))),
      !error && !has_certificates && h("p.faint", "No column identifies a certificate, so no cause will be selected."),
    );
    lang.required = !preview.roles.includes("lang");
    submit.disabled = Boolean(error);
  }

  async function onsubmit(event) {
    event.preventDefault();
    submit.disabled = true;
    await start(chosen()).finally(() => (submit.disabled = false));
  }

  const again = "If it has decisions, a copy is coded and takes them over, and this batch stays as it is.";
  const form = h(
    "form.sheet",
    { onsubmit, onchange: () => refresh() },
    h(
      "header.heading",
      h(
        "div",
        h("h2", "Check how the file is read"),
        h("p.faint", state === "ready" ? again : "These are its first rows."),
      ),
      field("Language of the file", lang),
      submit,
    ),
    remarks,
    panel,
    h(
      "details",
      { open: Boolean(options.format || options.encoding || options.practice || sheetName) },
      h("summary", "Format, encoding, sheet and rules"),
      h(
        "div.fields",
        field("Format", format),
        field("Encoding", encoding),
        field("Sheet", sheet),
        field("Rules", practice),
      ),
    ),
  );
  await refresh(batch.error);
  fill(container, form);
  lang.focus();
}
