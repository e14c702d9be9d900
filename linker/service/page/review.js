// Deciding the terms of the queue. `work` holds, by term, a `note` and what has been `chosen`.
const review = { request: null, name: "", isFile: false, counts: {}, notes: [], header: [], queue: [], work: {}, at: 0, shown: [], saved: true };
const NO_CONCEPT = { decision: "none", label: "no concept" };

const nameOf = (candidate, lang) => candidate.preferred[lang] ?? candidate.preferred.ENG ?? candidate.name;
const rowsOf = (term) => `${term.rows} row${term.rows === 1 ? "" : "s"}`;
const workOn = (term) => review.work[keyOf(term)] ?? {};
const partName = (part) => (part.candidates.length ? nameOf(part.candidates[0], part.lang) : "none");

function queueItem(term, at) {
  const { chosen } = workOn(term);
  const guess = term.result.confidence === null ? "" : `, ${percent(term.result.confidence)} sure`;
  const auto = term.status === "auto" ? `, auto: ${partName(term.result)}` : "";
  const state = element("small", chosen ? `✓ ${chosen.map((choice) => choice.label).join("; ")}` : rowsOf(term) + guess + auto);
  state.className = chosen ? "decided" : "";
  const item = element("li", term.text, state);
  item.addEventListener("click", () => showTerm(at));
  return item;
}

function showCounts() {
  const { auto, review: doubtful, none } = review.counts;
  const decided = review.queue.filter((term) => workOn(term).chosen).length;
  byId("counts").textContent = [`Rows: ${auto} auto, ${doubtful} to review, ${none} blank or without a concept. Terms decided: ${decided} of ${review.queue.length}.`, ...review.notes].join(" ");
}

function showTerm(at) {
  const term = review.queue[at];
  if (!term) return;
  byId("queue").querySelector("[aria-current]")?.removeAttribute("aria-current");
  byId("queue").children[review.at = at].ariaCurrent = true;
  byId("queue").children[at].scrollIntoView({ block: "nearest" });
  byId("term").replaceChildren(term.text, " ", element("small", [term.type, rowsOf(term), term.reason, term.result.rewrite].filter(Boolean).join(" · ")));
  const row = (tag, cells) => element("tr", ...cells.map((cell) => element(tag, cell)));
  const examples = element("table", row("th", review.header), ...term.examples.map((cells) => row("td", cells)));
  byId("examples").replaceChildren(...(review.header.length > 1 ? [examples] : []));
  byId("search").value = "";
  byId("note").value = workOn(term).note ?? "";
  showChoices(term.result.candidates.map(candidateChoice));
}

function candidateChoice(candidate) {
  const wanted = review.request.codes.toUpperCase().split(/\s*,\s*/);
  const label = nameOf(candidate, review.queue[review.at].result.lang);
  const codes = Object.entries(candidate.codes).filter(([source]) => wanted.includes(source.toUpperCase())).map(([source, list]) => `${source}:${list[0]}`);
  const names = [...new Set([label, candidate.preferred.ENG, candidate.name].filter(Boolean))];
  return { decision: candidate.cui, label, names, facts: [...new Set([candidate.cui, candidate.type, ...codes])] };
}

function partsChoice() {
  const { parts } = review.queue[review.at].result;
  return parts.length ? { decision: "parts", label: parts.map(partName).join("; ") } : null;
}

function showChoices(choices) {
  review.shown = choices;
  const item = (key, choice, ...words) => {
    const node = element("li", element("kbd", key), " ", ...words);
    node.addEventListener("click", (event) => decide(choice, event.shiftKey));
    return node;
  };
  const paths = choices.map(() => Object.assign(element("small"), { className: "above" }));
  const items = choices.map((choice, at) => item(at + 1, choice, choice.names.join(" | "), " ", element("small", choice.facts.join(" ")), paths[at]));
  const listing = review.queue[review.at].result.parts.map((part) => `${part.text}: ${partName(part)}`).join("; ");
  byId("choices").replaceChildren(...items, ...(listing ? [item("p", partsChoice(), `The parts. ${listing}`)] : []), item(0, NO_CONCEPT, "No concept"));
  // The choices can be used without their hierarchy, so a failure here is not shown.
  post("find", { texts: choices.map((choice) => choice.decision) }).then(({ found }) => {
    choices.forEach((choice, at) => { paths[at].textContent = found.find((own) => own.decision === choice.decision)?.above.join(" ‹ ") ?? ""; });
  }, () => {});
}

function record(change) {
  const term = review.queue[review.at];
  review.work[keyOf(term)] = { ...workOn(term), ...change };
  review.saved = false;
  remember();
}

// With `adding`, the concept joins those already chosen, and the term stays in view.
function decide(choice, adding = false) {
  const term = review.queue[review.at];
  const isConcept = (own) => own && own.decision !== "none" && own.decision !== "parts";
  const earlier = adding && isConcept(choice) ? (workOn(term).chosen ?? []).filter((own) => isConcept(own) && own.decision !== choice.decision) : [];
  record({ chosen: choice && [...earlier, { decision: choice.decision, label: choice.label }], when: new Date().toISOString() });
  byId("queue").children[review.at].replaceWith(queueItem(term, review.at));
  showCounts();
  if (adding) byId("queue").children[review.at].ariaCurrent = true;
  else showTerm(Math.min(review.at + Boolean(choice), review.queue.length - 1));
  remember();
}

async function search() {
  const [at, text] = [review.at, byId("search").value];
  const [{ found }, { candidates }] = await Promise.all([post("find", { texts: [text] }), post("link", { text })]);
  const typed = found.map(({ decision, name }) => ({ decision, label: name, names: [name], facts: [decision] }));
  const others = candidates.filter((candidate) => !typed.some((own) => own.decision === candidate.cui));
  const isCode = typed.length && /\d{4}|:/.test(text);
  if (at === review.at) showChoices([...typed, ...(isCode ? [] : others.map(candidateChoice))]);
}

byId("note").addEventListener("input", () => record({ note: byId("note").value }));
for (const id of ["search", "note"]) {
  byId(id).addEventListener("keydown", (event) => {
    if (event.key === "Enter" || event.key === "Escape") event.target.blur();
    if (event.key === "Enter" && id === "search") handler("search", "Could not search", search)(event);
  });
}
document.addEventListener("keydown", (event) => {
  const typing = event.target.matches("input, textarea, select") || event.ctrlKey || event.metaKey || event.altKey;
  if (typing || !byId("review").checkVisibility()) return;
  // Keys go by their place too, so that they work with Shift and in a Russian layout.
  const key = /^(?:Digit|Key)(.)$/.exec(event.code)?.[1].toLowerCase() ?? (event.code === "Slash" ? "/" : event.key);
  const action = {
    ArrowDown: () => showTerm(review.at + 1),
    ArrowUp: () => showTerm(review.at - 1),
    Delete: () => decide(undefined),
    "/": () => { byId("search").focus(); byId("search").select(); },
    n: () => byId("note").focus(),
    p: partsChoice() && (() => decide(partsChoice())),
    0: () => decide(NO_CONCEPT),
  }[event.key === "/" ? "/" : key] ?? (review.shown[key - 1] && (() => decide(review.shown[key - 1], event.shiftKey)));
  if (action) {
    event.preventDefault();
    action();
  }
});
