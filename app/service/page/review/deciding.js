// Saving and undoing decisions.

import { Refusal, call } from "../common/api.js";
import { dotted } from "../common/codes.js";
import { confirmed, counted, h, showProblem } from "../common/dom.js";
import { lastDecision, nameOf } from "./certificate.js";
import { coderName } from "./coder.js";
import { askAboutEqualLines, askDespite, askForNote } from "./dialogs.js";

const DONE = { accept: "Accepted", query: "Set aside", review: "Sent back" };

/** `desk` has the open draft, and `say(message, isWarning)` fills the status line. */
export function decisions({ path, desk, queue, memory, say }) {
  /** What this tab has written, so that a refused save does not lose it. */
  const notes = new Map();

  /** A refusal shows the certificate as it now stands. The draft is kept, and so shown on top of that. */
  async function change(number, send) {
    showProblem("");
    try {
      return await send();
    } catch (error) {
      say("Nothing was saved.", true);
      if (error.status !== 409) throw error;
      await reopen(number);
      const { certificate, isEdited } = desk.draft;
      const standing = lastDecision(certificate) || "It is shown as it now stands";
      const kept = isEdited ? " Your codes are kept: accept again to save them, or undo to drop them." : "";
      throw new Refusal(`Nothing was saved: ${error.message}. ${standing}.${kept}`, error.status);
    }
  }

  async function reopen(number) {
    await queue.refresh();
    await desk.open(number);
  }

  async function save(action, more) {
    const { certificate, request } = desk.draft;
    const { number, revision } = certificate;
    const coder = await coderName();
    if (!coder) return;
    const json = { ...request, revision, action, coder, ...more };
    const made = await change(number, () => call("POST", `${path}/certificates/${number}/decisions`, { json }));
    memory.decided(made.id, number);
    const cause = more.cause ? ` with ${dotted(more.cause)}` : "";
    const lines = request.lines.some((line) => line.equal_lines) ? ` Decided ${counted(made.lines, "line")}.` : "";
    say(`${DONE[action]} ${nameOf(certificate)}${cause}.${lines}`);
    await queue.advanceFrom(number);
  }

  /** Goes to the next line in doubt, if there is one. `seen` is the cause that was on show when the coder asked. */
  async function accept(seen) {
    const { draft } = desk;
    if (draft.unseen) return desk.edit(() => draft.visit(draft.unseen));
    await desk.settled();
    const { shownCause, reading } = draft;
    if (shownCause?.cause && shownCause.cause !== seen && shownCause.review) {
      return say(`The cause is now ${dotted(shownCause.cause)}, and in doubt. Check it, then accept again.`, true);
    }
    const despite_warnings = reading.warnings.length > 0;
    if (despite_warnings && !(await askDespite(reading.warnings))) return;
    return save("accept", { cause: shownCause?.cause ?? "", despite_warnings });
  }

  async function acceptForEqualLines(seen) {
    const { draft } = desk;
    if (!draft.line || draft.line.is_given) return;
    const json = { position: draft.line.position, codes: draft.codesOf(draft.line) };
    const acceptedToo = await askAboutEqualLines(await call("POST", `${path}/equal-lines`, { json }), json.codes);
    if (acceptedToo === null) return;
    desk.edit(() => draft.extend(acceptedToo));
    return accept(seen);
  }

  async function saveWithNote(action, heading, label, verb) {
    const { number, decision } = desk.draft.certificate;
    const key = `${number} ${action}`;
    const note = await askForNote(
      heading,
      label,
      verb,
      notes.get(key) ?? (decision?.action === action ? decision.note : ""),
    );
    if (note === null) return;
    notes.set(key, note);
    await save(action, { note });
  }

  const setAside = () => saveWithNote("query", "Ask the certifier", "The question, if you wish", "Set aside");
  const sendBack = () => saveWithNote("review", "Send back to review", "Why, if you wish", "Send back");

  async function takeBack(address, number) {
    const { lines, left_out } = await change(number, () => call("DELETE", `${path}/${address}`));
    const kept = left_out ? ` Kept ${counted(left_out, "line")} decided again since.` : "";
    say(`Undone${lines ? ` for ${counted(lines, "line")}` : ""}.${kept}`);
  }

  /** The last edit, or else this tab's last decision: never a colleague's. */
  async function undo() {
    if (desk.draft?.canUndo) return desk.edit(() => desk.draft.undo());
    if (!memory.lastDecision()) return say("Nothing to undo.");
    const { id, number } = memory.lastDecision();
    await takeBack(`certificate-decisions/${id}`, number).catch((error) => {
      if (error.status === 409) memory.undone(); // Refused for good, it would bar the way to earlier ones.
      throw error;
    });
    memory.undone();
    await reopen(number);
  }

  async function undoForAll({ decision }) {
    const { number, shared_by } = desk.draft.certificate;
    const lines = counted(shared_by[decision.id], "line");
    const content = h("p", `The ${lines} that have this decision get back the codes and the doubts that they had.`);
    if (!(await confirmed("Undo this decision?", content, `Undo for ${lines}`, { isDangerous: true }))) return;
    await takeBack(`decisions/${decision.id}`, number);
    await reopen(number);
  }

  return { accept, acceptForEqualLines, setAside, sendBack, undo, undoForAll };
}
