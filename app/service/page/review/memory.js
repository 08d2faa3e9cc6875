// What a tab remembers of a batch through a reload: its unsaved codes, and the decisions that it can undo. No text.

import { guardUnsaved } from "../common/dom.js";

const PREFIX = "batch/";
const read = (key) => JSON.parse(sessionStorage.getItem(key)) ?? { drafts: {}, decisions: [] };
const keyOf = (batch) => `${PREFIX}${batch.id}/${batch.added_at}`;
const hasDrafts = (key) => key.startsWith(PREFIX) && Object.keys(read(key).drafts).length > 0;

guardUnsaved(() => Object.keys(sessionStorage).some(hasDrafts));

export const unsavedCount = (batch) => Object.keys(read(keyOf(batch)).drafts).length;

/** For a batch that is gone. */
export const forget = (batch) => sessionStorage.removeItem(keyOf(batch));

export function tabMemory(batch) {
  const { drafts, decisions } = read(keyOf(batch));
  const write = () => sessionStorage.setItem(keyOf(batch), JSON.stringify({ drafts, decisions }));
  return {
    draftOf: (number) => drafts[number],
    unsaved: () => Object.keys(drafts).map(Number),
    lastDecision: () => decisions.at(-1),
    keep(draft) {
      if (draft.isEdited) drafts[draft.certificate.number] = draft.toJSON();
      else delete drafts[draft.certificate.number];
      write();
    },
    decided(id, number) {
      delete drafts[number];
      decisions.push({ id, number });
      write();
    },
    undone() {
      decisions.pop();
      write();
    },
  };
}
