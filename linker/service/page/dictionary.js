// The dictionary beside the review: every name with some words, and the tree of the terminology.
const NAMES_AT_ONCE = 50;
const dictionary = { request: 0, more: null };

function opener(words, work) {
  const node = Object.assign(element("a", words), { href: "#" });
  node.addEventListener("click", (event) => {
    event.stopPropagation();
    handler("more", "Could not open the dictionary", work)(event);
  });
  return node;
}

const choiceOf = (match) => ({ decision: (match.current && match.code) || match.cui, label: match.official && match.current ? match.name : match.preferred, names: [match.name], facts: [match.code ?? match.cui] });

// A grouping term opens its branch. Any other name decides the term in view.
function matchItem(match, isGrouping = false) {
  const remarks = [match.level, match.code ?? match.cui, !match.official && "past coding", !match.current && "not current"];
  const under = match.preferred === match.name ? "" : element("small", ` → ${match.preferred}`);
  const name = isGrouping ? opener(match.name, () => openBranch(match.cui)) : element("span", match.name);
  const item = element("li", name, under, " ", element("small", remarks.filter(Boolean).join(" · ")), " ", isGrouping ? "" : opener("tree", () => openBranch(match.cui)));
  item.classList.toggle("history", !match.official);
  item.classList.toggle("retired", !match.current);
  if (!isGrouping) item.addEventListener("click", (event) => decide(choiceOf(match), event.shiftKey));
  return item;
}

function showMatches(heading, items, offset, more) {
  byId("found").replaceChildren(...heading);
  if (offset) byId("matches").append(...items);
  else byId("matches").replaceChildren(...items);
  byId("more").hidden = !(dictionary.more = more);
}

// An answer is dropped if a later request has been made meanwhile.
async function latest(route, body) {
  const request = ++dictionary.request;
  const answer = await post(route, body);
  return request === dictionary.request ? answer : null;
}

async function searchNames(text, offset = 0) {
  if (!text.trim()) return openBranch(null);
  const page = await latest("search", { text, offset, limit: NAMES_AT_ONCE, by_concept: false });
  if (!page) return;
  const heading = [`${page.total ?? "Many"} name${page.total === 1 ? "" : "s"} · `, opener("the top of the tree", () => openBranch(null))];
  showMatches(heading, page.matches.map((match) => matchItem(match, match.is_grouping)), offset, page.has_more && (() => searchNames(text, offset + NAMES_AT_ONCE)));
  return page.matches;
}

async function openBranch(id, offset = 0) {
  const branch = await latest("tree", { id, offset });
  if (!branch) return;
  const top = () => opener("Top", () => openBranch(null));
  const paths = branch.paths.map((path) => element("div", top(), ...path.flatMap((step) => [" › ", opener(step.name, () => openBranch(step.cui))])));
  const own = branch.paths[0]?.at(-1);
  const terms = offset ? [] : branch.terms.length ? branch.terms : own && !own.is_grouping ? [own] : [];
  const end = offset + branch.children.length;
  const items = [...terms.map((term) => matchItem(term)), ...branch.children.map((child) => matchItem(child, true))];
  showMatches(paths, items, offset, end < branch.total && (() => openBranch(id, end)));
}

// With Enter, the first names become the choices too, so that a key can pick one.
async function chooseAmongNames() {
  const [at, matches] = [review.at, await searchNames(byId("search").value)];
  const choices = matches?.filter((match) => !match.is_grouping).slice(0, 5).map(choiceOf);
  if (choices && at === review.at) showChoices(choices);
}

byId("search").addEventListener("input", () => searchNames(byId("search").value).catch(() => {}));
byId("search").addEventListener("keydown", (event) => {
  if (event.key === "Enter") handler("more", "Could not search", chooseAmongNames)(event);
});
byId("more").addEventListener("click", handler("more", "Could not get more", () => dictionary.more()));
