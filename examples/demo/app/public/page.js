const byId = (id) => document.getElementById(id);

/** What this page has sent and the consumer has not yet seen, by id. */
const waiting = new Map();
let latest = { results: [] };
let shown = "";

/** Children that are strings become text, never markup. */
function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function statusOf({ by, error, attempts }) {
  if (by) return ["done", `Done: ${by}`];
  if (!error) return ["waiting", "Queued"];
  if (attempts < latest.maxAttempts) return ["retrying", `Attempt ${attempts} of ${latest.maxAttempts} failed`];
  return ["failed", `Moved to catch-all-queue after ${attempts} attempts`];
}

function card(result) {
  const { id, text, error, facts = error ? { Error: error } : {} } = result;
  const [kind, label] = statusOf(result);
  const picture = () => element("img", { src: `api/images/${encodeURIComponent(id)}`, alt: "Uploaded image" });
  const entries = Object.entries(facts).map(([name, value]) =>
    element("div", {}, element("dt", {}, name), element("dd", {}, String(value))),
  );
  return element(
    "article",
    { className: "card" },
    text === undefined && !error ? picture() : element("blockquote", {}, text ?? "An uploaded file"),
    element("div", {}, element("span", { className: `status ${kind}` }, label), element("dl", {}, ...entries)),
  );
}

function render() {
  for (const { id } of latest.results) waiting.delete(id);
  const all = [...waiting.values(), ...latest.results].sort((a, b) => a.id.localeCompare(b.id));
  byId("local-note").hidden = !latest.sendsOwnEvents;
  if (shown === JSON.stringify(all)) return;
  shown = JSON.stringify(all);
  byId("results").replaceChildren(...all.map(card));
  byId("empty").hidden = all.length > 0;
}

async function call(path, options) {
  const response = await fetch(`api/${path}`, options);
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

async function send(path, body, form) {
  try {
    const sent = await call(path, { method: "POST", body });
    waiting.set(sent.id, sent);
    byId("problem").textContent = "";
    form?.reset();
    render();
  } catch (error) {
    byId("problem").textContent = error.message;
  }
}

function onSubmit(form, path, body) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    send(path, body(), form);
  });
}

async function poll() {
  // While the server is away, the last results stay.
  latest = await call("results").catch(() => latest);
  render();
  setTimeout(poll, 1000);
}

onSubmit(byId("text-form"), "texts", () => byId("text").value);
onSubmit(byId("image-form"), "images", () => byId("image").files[0]);
byId("broken").addEventListener("click", () => send("images", new Blob(["not an image"], { type: "image/png" })));
poll();
