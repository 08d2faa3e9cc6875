// Building the page. Strings only ever become text nodes, so nothing in a certificate can become markup.

/** h("td.number", { title: "Lines", onclick }, "12"). Children that are false, null or undefined are left out. */
export function h(selector, ...content) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes.filter(Boolean));
  const attributes = content[0]?.constructor === Object ? content.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name.startsWith("aria-")) element.setAttribute(name, value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, content);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child !== false && child != null));
  return element;
}

/** For fields that hold certificate text: browsers store autofill entries, and may check spelling online. */
export const PRIVATE = { autocomplete: "off", autocapitalize: "off", spellcheck: "false" };

export const button = (style, onclick, ...content) => h(`button.${style}`, { type: "button", onclick }, ...content);
export const field = (label, control) => h("label.field", h("span", label), control);
export const empty = (heading, ...content) => h("div.empty", h("h2", heading), h("p", content));
export const number = (value) => value.toLocaleString("en");
export const counted = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
export const capitalised = (text) => text.replace(/^[a-z](?=[a-z]*([ ,;]|$))/, (first) => first.toUpperCase());
export const moment = (iso) => new Date(iso).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });

export function select(options, chosen) {
  return h(
    "select",
    options.map(([value, label]) => h("option", { value, selected: value === chosen }, label)),
  );
}

export function languageName(tag) {
  try {
    return new Intl.DisplayNames("en", { type: "language" }).of(tag);
  } catch {
    return tag; // A model may name its languages as it likes.
  }
}

export const languageOptions = (service) => service.languages.map((tag) => [tag, languageName(tag)]);

export function showProblem(message) {
  const banner = document.getElementById("problem");
  banner.hidden = !message;
  banner.firstElementChild.textContent = message;
}

/** Has the browser ask before a reload or a closed tab, whenever `hasWork()`. */
export function guardUnsaved(hasWork, signal) {
  addEventListener("beforeunload", (event) => hasWork() && event.preventDefault(), { signal });
}

/** Resolves to whether the user agreed. Cancel has the focus if the action is dangerous. */
export function confirmed(heading, content, action, { isDangerous = false } = {}) {
  const cancel = button("", () => dialog.close(), "Cancel");
  const agree = h(`button.${isDangerous ? "danger" : "primary"}`, { value: "yes" }, action);
  const form = h("form", { method: "dialog" }, h("h2", heading), content, h("div.actions", cancel, agree));
  const dialog = h("dialog", { "aria-label": heading }, form);
  document.body.append(dialog);
  dialog.showModal();
  (form.querySelector("input:not([type=checkbox])") ?? (isDangerous ? cancel : agree)).focus();
  return new Promise((resolve) =>
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    }),
  );
}
