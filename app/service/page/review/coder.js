// The coder's name, which every decision records. The browser remembers it.

import { confirmed, field, h } from "../common/dom.js";

const shown = document.getElementById("coder");
shown.value = localStorage.getItem("coder") ?? "";
shown.addEventListener("input", () => localStorage.setItem("coder", shown.value));

/** Asks if there is none yet. Resolves to an empty string if none is given. */
export async function coderName() {
  if (!shown.value.trim()) {
    const input = h("input", { required: true, pattern: ".*\\S.*", maxlength: 100, autocomplete: "off" });
    const content = [h("p", "Each decision records who made it."), field("Your name", input)];
    if (await confirmed("Who is coding?", content, "Continue"))
      localStorage.setItem("coder", (shown.value = input.value));
  }
  return shown.value.trim();
}
