// Calls to the service. A failure that nobody catches is shown in the banner by main.js.

import { h } from "./dom.js";

export const NO_ANSWER = "The service does not answer. Check that it is running, then try again.";

export class Refusal extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

async function send(method, path, { query = {}, json, body, signal } = {}) {
  // A token from the address dies with the service, and reaches every tab. A typed one may last, so is not kept.
  const token = sessionStorage.getItem("token") ?? localStorage.getItem("token");
  const headers = {
    ...(token && { Authorization: `Bearer ${token}` }),
    ...(json && { "Content-Type": "application/json" }),
  };
  const given = Object.entries(query).filter(([, value]) => value != null);
  const address = `api/${path}${given.length ? "?" : ""}${new URLSearchParams(given)}`;
  let response;
  try {
    response = await fetch(address, { method, headers, signal, body: json ? JSON.stringify(json) : body });
  } catch (error) {
    if (signal?.aborted) throw error;
    throw new Refusal(NO_ANSWER, 0);
  }
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({ detail: `the service answered ${response.status}` }));
  throw new Refusal(detail, response.status);
}

export async function call(method, path, options) {
  const response = await send(method, path, options);
  return response.status === 204 ? null : response.json();
}

/** Saves the answer as a file, and resolves to the service's notes on it. */
export async function download(path) {
  const response = await send("GET", path);
  const name = decodeURIComponent(response.headers.get("Content-Disposition").split("''")[1]);
  const href = URL.createObjectURL(await response.blob());
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
  return JSON.parse(response.headers.get("Icdseq-Notes"));
}

/** Gives signals, each of which cancels the one before, so that a slow answer never replaces a newer one. */
export function latestOnly(viewSignal) {
  let controller;
  return () => {
    controller?.abort();
    controller = new AbortController();
    return AbortSignal.any([viewSignal, controller.signal]);
  };
}

/** Calls `refresh` until it resolves to false or the view is left, and outlasts a restart of the service. */
export async function poll(refresh, signal) {
  while (!signal.aborted) {
    try {
      const goesOn = await refresh();
      if (!goesOn) return;
    } catch (error) {
      if (error.status !== 0) throw error;
      reportError(error);
    }
    await new Promise((resolve) => setTimeout(resolve, 400));
  }
}
