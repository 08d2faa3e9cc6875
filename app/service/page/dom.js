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
export const moment = (iso) => new Date(iso).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });

export function select(options, chosen) {
  return h("select", options.map(([value, label]) => h("option", { value, selected: value === chosen }, label)));
}

export function languageName(tag) {
  try {
    return new Intl.DisplayNames("en", { type: "language" }).of(tag);
  } catch {
    return tag; // A model may name its languages as it likes.
  }
}

/** The model's languages, starting at the one that was chosen last. */
export function languageSelect(service, chosen = localStorage.getItem("lang")) {
  const options = service.languages.map((tag) => [tag, languageName(tag)]);
  const control = select([["", "Not stated"], ...options], chosen);
  control.addEventListener("change", () => localStorage.setItem("lang", control.value));
  return control;
}

export function showProblem(message) {
  const banner = document.getElementById("problem");
  banner.hidden = !message;
  banner.firstElementChild.textContent = message;
}

/** Resolves to whether the user agreed. Cancel has the focus. */
export function confirmed(heading, explanation, action) {
  const choices = [h("button", { value: "" }, "Cancel"), h("button.danger", { value: "yes" }, action)];
  const form = h("form.actions", { method: "dialog" }, choices);
  const dialog = h("dialog", { "aria-label": heading }, h("h2", heading), h("p", explanation), form);
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) =>
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    }),
  );
}
