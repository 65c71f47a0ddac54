// Keeps a page current by fetching it again. Every page works without this.
//
// A change that would move a button, or replace what a person is using, waits behind "Show changes".

const POLL_EVERY_MS = 2500;

/** A button that has just moved takes no click for this long. */
const ARMING_MS = 600;

const changes = document.getElementById("changes");
const connection = document.getElementById("connection");
const clock = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });
const all = (selector, root = document) => [...root.querySelectorAll(selector)];

let latest;
/** The buttons that were there before this update. One that came with it has not been seen yet, and may move. */
let seen = [];
let isLeaving = false;

function localise(page) {
  for (const time of all("time.clock", page)) time.textContent = clock.format(new Date(time.dateTime));
}

/** A part's markup, less the text that changes by the clock alone. */
function substance(part) {
  const copy = part.cloneNode(true);
  for (const time of all("time", copy)) time.textContent = "";
  return copy.innerHTML;
}

function isInUse(part) {
  const selection = getSelection();
  return (
    all("textarea", part).some((field) => field.value) ||
    part.contains(document.activeElement) ||
    part.querySelector(":is(a, button:enabled):hover") !== null ||
    (!selection.isCollapsed && selection.containsNode(part, true))
  );
}

/** Makes a change, and takes it back if it moved a button that was in view. */
function tryWithoutMoving(change, undo) {
  const places = seen.filter((button) => !button.disabled).map((button) => [button, button.getBoundingClientRect()]);
  change();
  const hasMoved = places.some(([button, before]) => {
    const after = button.getBoundingClientRect();
    const isShown = after.width > 0 && before.bottom > 0 && before.top < innerHeight;
    return isShown && Math.hypot(after.x - before.x, after.y - before.y) > 1;
  });
  if (hasMoved) undo();
  return !hasMoved;
}

function disable(part) {
  for (const button of all("button", part)) button.disabled = true;
}

/** Each of these returns false if its change has to wait for "Show changes". */
function updatePart(part, sent, isForced) {
  if (substance(part) === substance(sent)) {
    const times = all("time", sent);
    all("time", part).forEach((time, index) => {
      if (time.textContent !== times[index].textContent) time.textContent = times[index].textContent;
    });
    return true;
  }
  const [old, fresh] = [[...part.childNodes], sent.cloneNode(true)];
  const change = () => part.replaceChildren(...fresh.childNodes);
  if (isForced) {
    const typed = part.querySelector("textarea")?.value ?? "";
    for (const field of all("textarea", fresh)) field.value = typed;
    change();
    return true;
  }
  // A form that is out of date is first seen to stop working, so that no click meant for it lands on the next.
  if (part.querySelector("button:enabled")) {
    disable(part);
    return true;
  }
  return !isInUse(part) && tryWithoutMoving(change, () => part.replaceChildren(...old));
}

function removeCard(card, isForced) {
  const wasMarked = card.classList.contains("gone");
  card.classList.add("gone");
  disable(card);
  const show = (isShown) => () => (card.hidden = !isShown);
  const mayGo = isForced || (wasMarked && !isInUse(card) && tryWithoutMoving(show(false), show(true)));
  if (mayGo) card.remove();
  return mayGo || !wasMarked;
}

function update(page, isForced) {
  const results = [];
  seen = all("main button");
  for (const card of all("#queue > *")) {
    if (!page.getElementById(card.id)) results.push(removeCard(card, isForced));
  }
  for (const card of all("#queue > *", page)) {
    if (!document.getElementById(card.id)) document.getElementById("queue").append(card.cloneNode(true));
  }
  // From the bottom up: a form that has stopped working no longer holds back what is above it.
  for (const part of all("[data-live]").reverse()) {
    const sent = page.getElementById(part.id);
    if (sent) results.push(updatePart(part, sent, isForced));
  }
  document.title = page.title;
  changes.hidden = results.every(Boolean);
}

/** What keeps the page from being current, if anything. */
async function refresh() {
  const response = await fetch(location.href, { redirect: "manual", signal: AbortSignal.timeout(30_000) });
  if (response.type === "opaqueredirect") return "You are signed out. Reload to sign in.";
  if (!response.ok) return document.getElementById("trouble") ? "" : "Not current: Hookgate cannot show this page now.";
  if (document.getElementById("trouble")) location.replace(location.pathname + location.search);
  latest = new DOMParser().parseFromString(await response.text(), "text/html");
  localise(latest);
  if (!isLeaving) update(latest, false);
  return "";
}

async function poll() {
  for (let took = 0; ; ) {
    // A slow page is asked for less often, and so is one that nobody sees.
    const pause = document.hidden ? 30_000 : Math.min(Math.max(POLL_EVERY_MS, took * 10), 30_000);
    await new Promise((wake) => {
      setTimeout(wake, pause);
      document.onvisibilitychange = wake;
    });
    const started = performance.now();
    const trouble = await refresh().catch(() => "Not current: Hookgate does not answer.");
    if (connection.textContent !== trouble) connection.textContent = trouble;
    connection.hidden = !trouble;
    took = performance.now() - started;
  }
}

// A double click must not send a form twice.
addEventListener("submit", (event) => {
  if (isLeaving) return event.preventDefault();
  isLeaving = true;
  setTimeout(() => (isLeaving = false), POLL_EVERY_MS);
});

localise(document);
if (changes) {
  changes.addEventListener("click", () => {
    update(latest, true);
    for (const button of all("main button")) button.animate({ pointerEvents: ["none", "none"] }, ARMING_MS);
    document.getElementById("main").focus({ preventScroll: true });
  });
  poll();
}
