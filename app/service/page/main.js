// Chooses the view from the address, and shows whatever goes wrong.

import { showBatch } from "./batch.js";
import { showBatches } from "./batches.js";
import { NO_ANSWER, call, poll } from "./common/api.js";
import { button, capitalised, empty, field, fill, h, showProblem } from "./common/dom.js";
import { showTyping } from "./typing.js";

const main = document.querySelector("main");
let view = new AbortController();
let isWaiting = false;

async function route() {
  if (location.hash.startsWith("#token=")) {
    localStorage.setItem("token", location.hash.slice("#token=".length));
    sessionStorage.removeItem("token");
    history.replaceState(null, "", "#batches");
  }
  view.abort();
  view = new AbortController();
  const { signal } = view;
  const [name, id, tab] = location.hash.slice(1).split("/");
  const section = name === "batches" ? "#batches" : "#certificate";
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === section ? "page" : null;
  showProblem("");
  fill(main, h("p.empty.loading", "Loading…"));
  try {
    const service = await call("GET", "health", { signal });
    if (name !== "batches") showTyping(main, service, signal);
    else if (id) await showBatch(main, service, Number(id), tab, signal);
    else await showBatches(main, service, signal);
  } catch (error) {
    if (signal.aborted) return;
    if (error.status === 401) askForToken();
    else fill(main, empty("This cannot be shown", capitalised(error.message), h("br"), button("", route, "Try again")));
  }
}

function askForToken() {
  const wasRefused = sessionStorage.getItem("token") !== null;
  sessionStorage.removeItem("token");
  const input = h("input", { type: "password", required: true, pattern: "[!-~]+", autocomplete: "current-password" });
  const onsubmit = (event) => {
    event.preventDefault();
    sessionStorage.setItem("token", input.value);
    route();
  };
  const hint = "Open the address that icdseq serve printed, or ask whoever runs it.";
  const form = h(
    "form.panel.notice",
    { onsubmit },
    h("h1", "This service needs a token"),
    wasRefused ? h("p.warning", { role: "alert" }, "That token was not accepted.") : h("p", hint),
    h("div.actions", field("Token", input), h("button.primary", "Continue")),
  );
  fill(main, form);
  input.focus();
}

/** Takes the banner down once the service is back. */
async function awaitService() {
  if (isWaiting) return;
  isWaiting = true;
  try {
    await poll(() => call("GET", "health").then(() => false), view.signal);
  } finally {
    isWaiting = false;
  }
  if (document.querySelector("#problem span").textContent === NO_ANSWER) showProblem("");
}

function report(event, error) {
  if (error?.name === "AbortError") event.preventDefault();
  else if (error?.status === 401) route();
  else if (error) showProblem(capitalised(error.message));
  if (error?.status === 0) awaitService();
}

addEventListener("unhandledrejection", (event) => report(event, event.reason));
addEventListener("error", (event) => report(event, event.error));
addEventListener("hashchange", route);
// A service that was started again has opened another tab, with its new token.
addEventListener("storage", ({ key }) => key === "token" && main.querySelector("[type=password]") && route());
// A file dropped beside the target would otherwise replace the page.
for (const name of ["dragover", "drop"]) {
  addEventListener(name, (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
}
document.querySelector("#problem button").addEventListener("click", () => showProblem(""));
route();
