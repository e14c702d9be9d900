// Sending a sheet, downloading its results, and keeping the work through a reload.
const FIELDS = ["pasted", "column", "case-column", "smq", "broad", "sheet", "sheet-type", "codes", "levels", "least", "who", "with-auto", "split", "audit"];
const valueOf = (field) => (field.type === "checkbox" ? "checked" : "value");
const keyOf = (term, id) => JSON.stringify([term.text, term.type, id]);

function base64(blob) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split("base64,")[1] ?? "");
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(blob);
  });
}

// The tab's own storage lasts through a reload, and is cleared when the tab is closed.
function remember() {
  const { request, name, isFile, work, at, saved } = review;
  const fields = FIELDS.map((id) => [id, byId(id)[valueOf(byId(id))]]);
  try {
    sessionStorage.setItem("review", JSON.stringify({ request, name, isFile, work, at, saved, fields }));
  } catch {
    byId("problem").textContent = "This browser cannot keep the work through a reload, so download your decisions often.";
  }
}

async function restore() {
  const { fields, ...earlier } = JSON.parse(sessionStorage.getItem("review"));
  for (const [id, value] of fields) byId(id)[valueOf(byId(id))] = value;
  Object.assign(review, earlier);
  await show(review.request, review.at);
}

const options = () => ({
  levels: byId("levels").value,
  split: byId("split").checked,
  audit: byId("audit").checked,
  who: byId("who").value,
});

async function code() {
  const [file] = byId("file").files;
  const pasted = byId("pasted").value.trimEnd().split("\n").map((line) => `"${line.replaceAll('"', '""')}"`);
  // After a reload the file's field is empty, though the page still has the file.
  const again = !file && review.isFile && !byId("pasted").value;
  const content = again ? review.request.content : await base64(file ?? new Blob([["\ufefftext", ...pasted, ""].join("\n")]));
  const isNew = content !== review.request?.content;
  if (isNew && !review.saved && !confirm("Drop the decisions that you have not downloaded?")) return;
  const [colleague] = byId("proposals").files;
  const request = {
    proposals: colleague ? await base64(colleague) : isNew ? null : review.request.proposals,
    case_column: byId("case-column").value || null,
    content,
    column: ((file || again) && byId("column").value) || null,
    sheet: byId("sheet").value || null,
    type: byId("sheet-type").value || null,
    codes: byId("codes").value,
    min_confidence: byId("least").valueAsNumber,
    with_auto: byId("with-auto").checked,
    ...options(),
  };
  const name = file ? file.name.replace(/\.[^.]*$/, "") : "terms";
  await show(request, 0, isNew && { name, isFile: Boolean(file), work: {}, saved: true });
}

async function show(request, at, fresh) {
  const { counts, notes, queue, header } = await post("sheet", request);
  Object.assign(review, fresh, { request, counts, notes, queue, header });
  byId("coded").hidden = false;
  byId("review").hidden = !queue.length;
  byId("settings").open = !queue.length;
  byId("queue").replaceChildren();
  openBranch(null).catch(() => {});
  document.activeElement.blur();
  showCounts();
  showTerm(Math.min(at, queue.length - 1));
  remember();
}

async function download(part) {
  const decisions = Object.entries(review.work).filter(([, own]) => own.chosen || own.note).map(([key, { chosen, ...facts }]) => {
    const [text, type] = JSON.parse(key);
    return { text, type, ...facts, cui: (chosen ?? []).map((choice) => choice.decision).join("; ") };
  });
  const smq = byId("smq").value.split(";").map((name) => name.trim()).filter(Boolean);
  const counting = part === "report" && { report: byId("report").value, smq, broad: byId("broad").checked, split: true };
  const answer = await post("sheet", { ...review.request, ...options(), ...counting, proposals: null, decisions });
  const bytes = Uint8Array.from(atob(answer[part]), (byte) => byte.charCodeAt(0));
  const name = { coded: `${review.name}-coded${answer.suffix}`, decisions: "decisions.csv", report: `${review.name}-counts${counting.report}` }[part];
  Object.assign(element("a"), { href: URL.createObjectURL(new Blob([bytes])), download: name }).click();
  review.saved ||= part === "decisions";
  review.notes = answer.notes;
  showCounts();
  remember();
}

byId("sheet-form").addEventListener("submit", handler("code", "Could not code", code));
byId("pasted").addEventListener("input", () => { byId("file").value = ""; });
for (const part of ["coded", "decisions", "report"]) {
  byId(`get-${part}`).addEventListener("click", handler(`get-${part}`, "Could not download", () => download(part)));
}
addEventListener("beforeunload", (event) => { if (!review.saved) event.preventDefault(); });
addEventListener("load", (event) => {
  if (!sessionStorage.getItem("review")) return;
  document.querySelector("[data-view=coding]").click();
  handler("code", "Could not reopen the sheet; your decisions are kept, so press Code", restore)(event);
});
