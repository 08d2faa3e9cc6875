// Reviewing a batch: the open line, its draft, the keys, and saving and undoing decisions.

import { Refusal, call, latestOnly } from "./api.js";
import { listed } from "./codes.js";
import { button, counted, empty, fill, h, number, showProblem } from "./dom.js";
import { Draft } from "./draft.js";
import { alternativesView, certificateView, lineView } from "./editor.js";
import { lineQueue } from "./queue.js";
import { searchBox } from "./search.js";

const LEGEND = [
  ["↑ ↓", "line"],
  ["← →", "code"],
  ["Shift ← →", "reorder"],
  ["Del", "remove"],
  ["1–9", "alternative"],
  ["A–Z", "search"],
];

export async function showWorkbench(container, batch, signal, onbatch) {
  const path = `batches/${batch.id}`;
  const nextSignal = latestOnly(signal);
  const drafts = new Map(); // Edits wait here while the coder looks at other lines.
  // Kept for each tab, so that Undo outlasts a reload and never takes back a colleague's decision.
  const undoKey = `decisions/${batch.id}/${batch.added_at}`;
  const made = JSON.parse(sessionStorage.getItem(undoKey)) ?? [];
  let draft = null;

  const queue = lineQueue({ id: batch.id, signal, onselect: open, onbatch });
  const focusList = () => queue.list.focus();
  const onpick = (code, title, replaces) => edit(() => draft.add(code, title, replaces));
  const search = searchBox({ lang: batch.options.lang, signal, onpick, onleave: focusList });
  const certificate = h("section.panel.certificate");
  const line = h("div", { "aria-live": "polite" });
  const alternatives = h("div.alternatives");
  const acceptButton = button("primary", () => accept(false), "Accept", h("kbd", "Enter"));
  const equalButton = button("", () => accept(true));
  acceptButton.title = "For this certificate only";
  equalButton.title = "For every line with this wording, and as a rule when the corrections serve as a dictionary";
  const undoButton = button("quiet", undo, "Undo", h("kbd", "Ctrl Z"));
  const status = h("span.outcome", { role: "status" });
  const editor = h(
    "section.panel.editor",
    { "aria-label": "The open line" },
    h("div.scrolls", line, search.element, alternatives),
    h("div.actions", acceptButton, equalButton),
  );
  const nothing = h("div.panel", empty("No line is open", "When nothing is left to review, download the coded file."));
  const legend = h("p.keys", LEGEND.map(([keys, meaning]) => h("span", h("kbd", keys), meaning)));
  const bench = h(
    "div.workbench",
    queue.element,
    h("div.desk", certificate, editor, nothing),
    h("footer", legend, status, undoButton),
  );
  const isSaving = () => bench.ariaBusy === "true";
  const isEditable = () => draft && !draft.line.is_given && !isSaving();

  async function open(chosen) {
    const signal = nextSignal();
    certificate.hidden = editor.hidden = !chosen;
    nothing.hidden = Boolean(chosen);
    queue.mark(chosen?.position);
    const left = draft?.line.position;
    if (left !== chosen?.position && drafts.get(left)?.isEdited) {
      fill(status, h("span.warning", "Your edit of the line before is not saved yet."));
    }
    if (!chosen) return void (draft = null);
    show(chosen, [chosen], 0);
    line.parentElement.scrollTop = 0;
    const found = await call("GET", `${path}/lines/${chosen.position}`, { signal });
    show(chosen, found.certificate, found.equal_lines);
  }

  /** Shows the line as it was listed. If it has changed since, saving is refused rather than the change missed. */
  function show(chosen, neighbours, equalLines) {
    if (draft && !draft.isEdited) drafts.delete(draft.line.position);
    const kept = drafts.get(chosen.position);
    draft = kept?.line.revision === chosen.revision ? kept : new Draft(chosen);
    drafts.set(chosen.position, draft);
    fill(certificate, certificateView(neighbours, chosen, (other) => (focusList(), open(other))));
    certificate.querySelector("[aria-current=true]").scrollIntoView({ block: "nearest" });
    const scope = equalLines ? `${number(equalLines + 1)} equal lines` : "this wording";
    fill(equalButton, `Accept for ${scope}`, h("kbd", "Shift Enter"));
    equalButton.hidden = chosen.is_given;
    acceptButton.disabled = search.element.hidden = alternatives.hidden = chosen.is_given;
    draw();
  }

  function draw() {
    fill(line, lineView(draft, edit));
    fill(alternatives, alternativesView(draft, edit));
  }

  function edit(change) {
    if (!isEditable()) return;
    change();
    draw();
    focusList();
  }

  /** One change at a time, so that a key pressed while waiting cannot decide a line that nobody has seen. */
  async function save(position, change) {
    if (isSaving()) return;
    bench.ariaBusy = true;
    showProblem("");
    fill(status);
    focusList();
    try {
      await change();
    } catch (error) {
      if (error.status !== 409) throw error;
      await reopen(position);
      throw new Refusal(`Nothing was saved: ${error.message}. It is shown as it now stands.`);
    } finally {
      sessionStorage.setItem(undoKey, JSON.stringify(made));
      bench.ariaBusy = false;
    }
  }

  async function reopen(position) {
    await queue.reload(position);
    if (draft?.line.position === position) return;
    const found = await call("GET", `${path}/lines/${position}`, { signal });
    await open(found.line);
  }

  function accept(equal_lines) {
    if (!isEditable()) return;
    const { codes, line: { position, revision } } = draft;
    return save(position, async () => {
      const decision = await call("POST", `${path}/decisions`, { json: { position, revision, codes, equal_lines } });
      made.push({ id: decision.id, position });
      drafts.delete(position);
      const left = decision.left_out ? ` ${counted(decision.left_out, "equal line")} left out by sex or age.` : "";
      const saved = codes.length ? listed(codes) : "“no diagnosis”";
      fill(status, `Saved ${saved} for ${counted(decision.lines, "line")}.${left}`);
      await queue.advanceFrom(position);
    });
  }

  function undo() {
    if (isSaving()) return;
    if (draft?.undo()) return edit(() => {});
    if (!made.length) return fill(status, "Nothing to undo.");
    const { id, position } = made.at(-1);
    return save(position, async () => {
      const undone = await call("DELETE", `${path}/decisions/${id}`).catch((error) => {
        if (error.status === 409) made.pop(); // It would bar the way to the decisions before it.
        throw error;
      });
      made.pop();
      fill(status, `Undone for ${counted(undone.lines, "line")}.`);
      await reopen(position);
    });
  }

  const KEYS = {
    Enter: () => accept(false),
    "Shift Enter": () => accept(true),
    "Ctrl z": undo,
    ArrowDown: () => queue.step(1),
    ArrowUp: () => queue.step(-1),
    PageDown: () => queue.turn(1),
    PageUp: () => queue.turn(-1),
    Home: () => queue.step(-Infinity),
    End: () => queue.step(Infinity),
    ArrowLeft: () => edit(() => draft.select(draft.selected - 1)),
    ArrowRight: () => edit(() => draft.select(draft.selected + 1)),
    "Shift ArrowLeft": () => edit(() => draft.move(-1)),
    "Shift ArrowRight": () => edit(() => draft.move(1)),
    Delete: () => edit(() => draft.remove()),
    Backspace: () => edit(() => draft.remove()),
    "/": () => search.input.focus(),
  };
  for (let digit = 1; digit <= 9; digit++) KEYS[digit] = () => edit(() => draft.take(digit - 1));

  function onkeydown(event) {
    const { key, target } = event;
    const isElsewhere = !bench.isConnected || !(target === document.body || bench.contains(target));
    if (isElsewhere || event.altKey || (key === "Enter" && target.matches("button"))) return;
    const hasControl = event.ctrlKey || event.metaKey;
    // Moving the focus now makes the letter land in the search box.
    if (!hasControl && /^\p{L}$/u.test(key)) return search.input.focus();
    const action = KEYS[hasControl ? `Ctrl ${key}` : event.shiftKey && key.length > 1 ? `Shift ${key}` : key];
    if (!action) return;
    event.preventDefault();
    const isMovement = /^(Arrow|Page)/.test(key);
    if (!isSaving() && (isMovement || !event.repeat)) return action();
  }

  await queue.reload();
  fill(container, bench);
  addEventListener("keydown", onkeydown, { signal });
  focusList();
}
