// Find: searches the recording for keywords, and lists the matches. The timeline marks them.

import { hear } from "../audio/player.js";
import { $, clock, count, element, fill, percent, span } from "../dom.js";
import { post } from "../server/http.js";
import { state, update, watch } from "../state.js";
import { Mistake, perform } from "../tasks.js";

export function typedKeywords() {
  const typed = $("keywords").value.split(",");
  return [...new Set(typed.map((keyword) => keyword.trim()).filter(Boolean))];
}

export const search = () => perform("Searching…", findMatches);

async function findMatches(task) {
  const keywords = typedKeywords();
  if (!keywords.length) throw new Mistake("Type a keyword first.");
  if (!state.file) throw new Mistake("There is nothing to search yet: record, open a file or use the sample.");
  const options = keywords.map((keyword) => ["keyword", keyword]);
  const { matches } = await post("v1/keywords", state.file, options, task);
  update({ search: { keywords, matches } });
}

function row(match) {
  const button = element(
    "button",
    { onclick: () => hear(match) },
    span("time", clock(match.start, 2)),
    element("bdi", {}, match.keyword),
    span("score", percent(match.confidence)),
  );
  return element("li", {}, button);
}

function summary({ keywords, matches }, live) {
  const found = new Set(matches.map((match) => match.keyword));
  const missing = keywords.filter((keyword) => !found.has(keyword)).join(", ");
  const rest = missing && ` ${live ? "Listening for" : "Not found:"} ${missing}`;
  return [element("strong", {}, count(matches.length, "match", "matches")), rest];
}

$("keywords-form").onsubmit = (event) => {
  event.preventDefault();
  search();
};

watch(["search", "live"], ({ search, live }) => {
  $("keywords").readOnly = live; // a stream's keywords are fixed when it opens
  const unasked = live ? ["This recording began without keywords. Stop it, then search."] : [];
  fill($("found"), search ? summary(search, live) : unasked);
  fill($("matches"), search?.matches.map(row) ?? []);
});
