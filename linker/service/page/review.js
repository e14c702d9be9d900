// Deciding the terms of the queue. `work` holds, by term and case, a `note` and what has been `chosen`.
const review = { request: null, name: "", isFile: false, counts: {}, notes: [], header: [], queue: [], work: {}, at: 0, shown: [], saved: true };
const NO_CONCEPT = { decision: "none", label: "no concept" };
const QUERY = { decision: "query", label: "query to the reporter" };
const QUEUED_AT_ONCE = 200;

const nameOf = (candidate, lang) => candidate.preferred[lang] ?? candidate.preferred.ENG ?? candidate.name;
const rowsOf = (term) => `${term.rows} row${term.rows === 1 ? "" : "s"}`;
const caseInView = () => byId("other-case").value.trim() || byId("case").value;
const workOn = (term, id = "") => review.work[keyOf(term, id)] ?? {};
const labelOf = (chosen) => chosen.map((choice) => choice.label).join("; ");
const casesDecided = (term) => Object.entries(review.work).filter(([key, own]) => own.chosen && own.case && key === keyOf(term, own.case)).map(([, own]) => own);
const partName = (part) => (part.candidates.length ? nameOf(part.candidates[0], part.lang) : "none");

function queueItem(term, at) {
  const { chosen } = workOn(term);
  const guess = term.result.confidence === null ? "" : `, ${percent(term.result.confidence)} sure`;
  const auto = term.status === "auto" ? `, auto: ${partName(term.result)}` : "";
  const proposed = term.proposals.map((own) => `, ${own.who}: ${own.label}${own.case && ` in ${own.case}`}`).join("");
  const ofCases = casesDecided(term).map((own) => `, ✓ in ${own.case}: ${labelOf(own.chosen)}`).join("");
  const state = element("small", (chosen ? `✓ ${labelOf(chosen)}` : rowsOf(term) + guess + auto + proposed) + ofCases);
  state.className = chosen ? "decided" : "";
  const item = element("li", term.text, state);
  item.addEventListener("click", () => showTerm(at));
  return item;
}

function showCounts() {
  const { auto, review: doubtful, none } = review.counts;
  const decided = review.queue.filter((term) => workOn(term).chosen).length;
  byId("counts").textContent = `Rows: ${auto} auto, ${doubtful} to review, ${none} blank or without a concept. Terms decided: ${decided} of ${review.queue.length}.`;
  byId("notes").replaceChildren(...review.notes.map((note) => element("li", note)));
}

// A long queue is drawn as far as the reader has come.
function drawQueue(upTo) {
  const drawn = byId("queue").children.length;
  if (drawn <= upTo) byId("queue").append(...review.queue.slice(drawn, upTo + QUEUED_AT_ONCE).map((term, at) => queueItem(term, drawn + at)));
}

function showTerm(at) {
  const term = review.queue[at];
  if (!term) return;
  drawQueue(at);
  byId("queue").querySelector("[aria-current]")?.removeAttribute("aria-current");
  byId("queue").children[review.at = at].ariaCurrent = true;
  byId("queue").children[at].scrollIntoView({ block: "nearest" });
  byId("term").replaceChildren(term.text, " ", element("small", [term.type, rowsOf(term), term.reason, term.result.rewrite].filter(Boolean).join(" · ")));
  const row = (tag, cells) => element("tr", ...cells.map((cell) => element(tag, cell)));
  const examples = element("table", row("th", review.header), ...term.examples.map((cells) => row("td", cells)));
  byId("examples").replaceChildren(...(review.header.length > 1 ? [examples] : []));
  byId("scope").hidden = !term.cases.length;
  byId("other-case").value = "";
  byId("case").replaceChildren(new Option("every case", ""), ...term.cases.map((id) => new Option(`case ${id} only`, id)));
  byId("proposed").replaceChildren(...term.proposals.map(proposalItem));
  byId("note").value = workOn(term).note ?? "";
  showChoices(term.result.candidates.map(candidateChoice));
}

function proposalItem(proposal) {
  const { who, label, note } = proposal;
  const item = element("li", element("kbd", "a"), ` ${who} proposes `, element("b", label), proposal.case && ` for case ${proposal.case}`, note && element("small", ` “${note}”`));
  item.addEventListener("click", () => agree(proposal));
  return item;
}

function agree(proposal) {
  byId("case").value = "";
  byId("other-case").value = proposal.case;
  decide({ decision: proposal.decision, label: proposal.label });
}

function candidateChoice(candidate, at) {
  const wanted = review.request.codes.toUpperCase().split(/\s*,\s*/);
  const label = nameOf(candidate, review.queue[review.at].result.lang);
  const codes = Object.entries(candidate.codes).filter(([source]) => wanted.includes(source.toUpperCase())).map(([source, list]) => `${source}:${list[0]}`);
  const names = [...new Set([label, candidate.preferred.ENG, candidate.name].filter(Boolean))];
  const values = at ? [] : review.queue[review.at].result.values.map((value) => value.cui);
  return { decision: [candidate.cui, ...values].join(" = "), label, names, facts: [...new Set([candidate.cui, candidate.type, ...codes])] };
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
  byId("choices").replaceChildren(...items, ...(listing ? [item("p", partsChoice(), `The parts. ${listing}`)] : []), item(0, NO_CONCEPT, "No concept"), item("q", QUERY, "Query the reporter"));
  // The choices can be used without their hierarchy, so a failure here is not shown.
  post("find", { texts: choices.map((choice) => choice.decision) }).then(({ found }) => {
    choices.forEach((choice, at) => { paths[at].textContent = found.find((own) => own.decision === choice.decision)?.above.join(" ‹ ") ?? ""; });
  }, () => {});
}

function record(change) {
  const term = review.queue[review.at];
  const id = caseInView();
  const proposal = term.proposals.find((own) => own.case === id);
  review.work[keyOf(term, id)] = { ...workOn(term, id), case: id, proposed: proposal?.decision, proposed_by: proposal?.who, ...change };
  review.saved = false;
  remember();
}

// With `adding`, the concept joins those already chosen. The term then stays in view, as it does for one case.
function decide(choice, adding = false) {
  const term = review.queue[review.at];
  const isConcept = (own) => own && !["none", "parts", "query"].includes(own.decision);
  const earlier = adding && isConcept(choice) ? (workOn(term, caseInView()).chosen ?? []).filter((own) => isConcept(own) && own.decision !== choice.decision) : [];
  record({ chosen: choice && [...earlier, { decision: choice.decision, label: choice.label }], when: new Date().toISOString() });
  byId("queue").children[review.at].replaceWith(queueItem(term, review.at));
  showCounts();
  if (adding || caseInView()) byId("queue").children[review.at].ariaCurrent = true;
  else showTerm(Math.min(review.at + Boolean(choice), review.queue.length - 1));
  remember();
}

byId("note").addEventListener("input", () => record({ note: byId("note").value }));
byId("case").addEventListener("change", (event) => {
  byId("note").value = workOn(review.queue[review.at], caseInView()).note ?? "";
  event.target.blur();
});
byId("queue").addEventListener("scroll", ({ target }) => {
  if (target.scrollTop + 2 * target.clientHeight > target.scrollHeight) drawQueue(target.children.length);
});
for (const id of ["search", "note", "other-case"]) {
  byId(id).addEventListener("keydown", (event) => {
    if (event.key === "Enter" || event.key === "Escape") event.target.blur();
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
    q: () => decide(QUERY),
    a: () => review.queue[review.at].proposals.slice(0, 1).forEach(agree),
    0: () => decide(NO_CONCEPT),
  }[event.key === "/" ? "/" : key] ?? (review.shown[key - 1] && (() => decide(review.shown[key - 1], event.shiftKey)));
  if (action) {
    event.preventDefault();
    action();
  }
});
