// Titles of codes: ours for common codes in the language at hand, and otherwise WHO's English ones.

import { call } from "./api.js";
import { h, languageName } from "./dom.js";

const loaded = new Map();
let titles = {};

/** Makes `titleOf` speak that language. Resolves to what the page must say about such titles, if there are any. */
export async function useTitles(lang) {
  const isTag = /^[\w-]{1,35}$/.test(lang ?? "");
  if (isTag && !loaded.has(lang)) loaded.set(lang, (await call("GET", "titles", { query: { lang } })).titles);
  titles = loaded.get(lang) ?? {};
  return Object.keys(titles).length ? `${languageName(lang)} titles are model-written; point at one for WHO’s.` : "";
}

export function titleOf(code, official) {
  if (!official) return h("span.warning", "Not a listed code");
  return h("span", { title: official }, titles[code] ?? official);
}
