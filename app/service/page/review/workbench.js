// Reviewing a batch: the queue, the open certificate and the editor, joined to the keys and the buttons.

import { button, counted, empty, fill, guardUnsaved, h } from "../common/dom.js";
import { certificateView } from "./certificate.js";
import { decisions } from "./deciding.js";
import { Desk } from "./desk.js";
import { alternativesView, editorView } from "./editor.js";
import { legend, listenToKeys, turns } from "./keys.js";
import { tabMemory } from "./memory.js";
import { certificateQueue } from "./queue.js";
import { searchBox } from "./search.js";

/** Nobody reads a certificate in fewer milliseconds, so a decision that comes sooner was meant for the one before. */
const GLANCE = 400;

export async function showWorkbench(container, batch, signal, onbatch) {
  const path = `batches/${batch.id}`;
  const bench = h("div.workbench");
  const turn = turns(bench);
  const memory = tabMemory(batch);
  const desk = new Desk({ path, signal, memory, onchange: draw });
  const queue = certificateQueue({ batch, signal, go, onselect: open, onbatch });
  const focusList = () => queue.list.focus({ preventScroll: true });
  const language = () => desk.draft?.certificate.lang;
  const search = searchBox({ language, signal, onpick, onleave: focusList });
  const status = h("span.outcome", { role: "status" });
  const say = (message, isWarning) => fill(status, isWarning ? h("span.warning", message) : message);
  const decide = decisions({ path, desk, queue, memory, say });

  const certificate = h("section.panel.certificate", { "aria-label": "The certificate" });
  const edited = h("div.scrolls", { "aria-live": "polite" });
  const alternatives = h("div.alternatives");
  const choices = h("div.choices", search.input, search.results, alternatives);
  const editor = h("section.panel.editor", { "aria-label": "The open line" }, edited, choices);
  const nothing = h(
    "div.panel.nothing",
    empty("Nothing is open", "When nothing is left to review, download the results."),
  );
  // The second click of a double click is no decision.
  const action = (style, act, ...label) => button(style, (event) => (focusList(), event.detail > 1 || act()), label);
  const acceptButton = action("primary", () => decision(decide.accept));
  const equalButton = action(
    "",
    () => decision(decide.acceptForEqualLines),
    "For equal lines…",
    h("kbd", "Shift Enter"),
  );
  const askButton = action("", () => decision(decide.setAside), "Ask the certifier", h("kbd", "?"));
  const backButton = action("", () => decision(decide.sendBack), "Send back to review");
  const undoButton = action("quiet", () => go(decide.undo), "Undo", h("kbd", "Ctrl Z"));
  const actions = h("div.actions", acceptButton, equalButton, askButton, backButton, status);
  const titlesNote = h("span.faint");
  const unsaved = button("quiet", () => go(() => open(memory.unsaved().find(isClosed))));
  const isClosed = (number) => number !== desk.draft?.certificate.number;
  fill(
    bench,
    queue.element,
    certificate,
    editor,
    nothing,
    actions,
    h("footer", legend(), unsaved, titlesNote, undoButton),
  );

  function draw() {
    const { draft } = desk;
    const waiting = memory.unsaved().filter(isClosed).length;
    certificate.hidden = editor.hidden = acceptButton.hidden = equalButton.hidden = askButton.hidden = !draft;
    nothing.hidden = Boolean(draft);
    equalButton.disabled = !draft?.line || draft.line.is_given;
    backButton.hidden = !draft || draft.certificate.state === "pending";
    unsaved.hidden = !waiting;
    fill(unsaved, `Unsaved edits in ${counted(waiting, "other certificate")}`);
    fill(titlesNote, desk.titlesNote);
    queue.mark(draft?.certificate.number);
    if (!draft) return;
    const scrolled = certificate.querySelector(".scrolls")?.scrollTop;
    fill(
      certificate,
      certificateView(draft, (item) => go(() => desk.edit(() => draft.visit(item)))),
    );
    certificate.querySelector(".scrolls").scrollTop = scrolled;
    certificate.classList.toggle("behind", desk.isBehind);
    fill(
      edited,
      editorView(draft, edit, (line) => decision(() => decide.undoForAll(line))),
    );
    fill(alternatives, alternativesView(draft, edit));
    for (const current of bench.querySelectorAll(".scrolls [aria-current=true]")) reveal(current);
    choices.hidden = Boolean(draft.line?.is_given);
    search.input.placeholder = `${draft.line ? "Add a code" : "Choose another cause"}: type its number, or words`;
    fill(acceptButton, draft.unseen ? "Next line in doubt" : "Accept", h("kbd", "Enter"));
  }

  async function open(number) {
    const revision = memory.draftOf(number)?.revision;
    await desk.open(number);
    if (revision !== undefined && revision !== desk.draft.certificate.revision) {
      say("This certificate has changed since you edited it. Your codes are kept.", true);
    }
  }

  function edit(change) {
    focusList();
    turn.take(() => desk.edit(change));
  }

  function onpick(choice, replaces) {
    choice.catch(() => {}); // It is reported in its turn.
    turn.take(async () => add(await choice, replaces) || turn.cancel());
  }

  function add(match, replaces) {
    if (match) desk.edit(() => desk.draft.add(match.code, match.title, replaces));
    return Boolean(match);
  }

  /** For whatever leaves the open line. A code typed in the search box is added first, and words bar the way. */
  function go(move) {
    const typed = search.text() && search.takeTyped();
    turn.take(async () => {
      if (!typed || add(await typed)) return move();
      turn.cancel();
      say("First add what you typed, with Enter, or clear it with Esc.", true);
    });
  }

  function decision(act) {
    const [askedAt, seen] = [performance.now(), desk.draft?.shownCause?.cause];
    go(async () => {
      if (!desk.draft || askedAt < desk.shownAt + GLANCE) return;
      try {
        const { draft } = desk;
        say("");
        await act(seen);
        if (desk.draft !== draft) turn.cancel(); // Keys pressed meanwhile were not meant for the next certificate.
      } finally {
        if (!search.text()) focusList();
      }
    });
  }

  /** Up or down the certificate, and past its end to the next one. */
  function step(by) {
    const { draft } = desk;
    const item = draft?.items[draft.items.indexOf(draft.open) + by];
    return item ? desk.edit(() => draft.visit(item)) : queue.step(by);
  }

  const keys = {
    Enter: () => decision(decide.accept),
    "Shift Enter": () => decision(decide.acceptForEqualLines),
    "?": () => decision(decide.setAside),
    "Ctrl z": () => go(decide.undo),
    "Ctrl f": () => queue.finder.focus(),
    ArrowDown: () => go(() => step(1)),
    ArrowUp: () => go(() => step(-1)),
    PageDown: () => go(() => queue.step(1)),
    PageUp: () => go(() => queue.step(-1)),
    Home: () => go(() => queue.step(-Infinity)),
    End: () => go(() => queue.step(Infinity)),
    ArrowLeft: () => edit(() => desk.draft.select(desk.draft.selected - 1)),
    ArrowRight: () => edit(() => desk.draft.select(desk.draft.selected + 1)),
    "Shift ArrowLeft": () => edit(() => desk.draft.move(-1)),
    "Shift ArrowRight": () => edit(() => desk.draft.move(1)),
    Delete: () => edit(() => desk.draft.remove()),
    Backspace: () => edit(() => desk.draft.remove()),
    "/": () => search.input.focus(),
  };
  for (let digit = 1; digit <= 9; digit++) keys[digit] = () => edit(() => desk.draft.take(digit - 1));

  await queue.start();
  fill(container, bench);
  listenToKeys({ actions: keys, onletter: () => search.input.focus(), isBusy: turn.isBusy, signal });
  guardUnsaved(search.text, signal);
  focusList();
  draw();
  if (language()) search.warmUp();
}

/** Scrolls only the element's own box. */
function reveal(element) {
  const box = element.closest(".scrolls");
  const [own, frame] = [element.getBoundingClientRect(), box.getBoundingClientRect()];
  box.scrollTop += Math.min(Math.max(own.bottom - frame.bottom, 0), own.top - frame.top);
}
