// @ts-check
// Makes the pages smoother. Without it they work as plain links and forms, with times in UTC.

const dialog = /** @type {HTMLDialogElement} */ (document.getElementById("dialog"));
const toast = /** @type {HTMLElement} */ (document.getElementById("toast"));
const tip = /** @type {HTMLElement} */ (document.getElementById("tip"));

/** Whether the editor holds typing that is not saved. */
let unsaved = false;
/** Grows with each key and each submission, so that an answer which comes late is dropped. */
let turn = 0;
/** Whether the actions have changed since attributes were suggested for them. */
let newActions = false;

/** @type {(name: string, value: string) => void} */
const remember = (name, value) => {
  document.cookie = `freqcap_${name}=${encodeURIComponent(value)}; path=/; max-age=31536000; samesite=lax`;
};

/** @type {(selector: string, within?: ParentNode) => HTMLInputElement[]} */
const all = (selector, within = document) => Array.from(within.querySelectorAll(selector));

/**
 * Fetches a page. It gives nothing if the server sends the browser on, or reports a problem; the page then stays as it is.
 * @param {string} address
 * @param {FormData | URLSearchParams} [body]
 * @returns {Promise<Document | undefined>}
 */
async function load(address, body) {
  let problem = "freqcap could not be reached. What you typed is still here; try again.";
  try {
    const answer = await fetch(address, { method: body ? "POST" : "GET", body, headers: { "Freqcap-Script": "1" } });
    const next = answer.headers.get("Location");
    if (next) {
      unsaved = false;
      location.assign(next);
      return;
    }
    const page = new DOMParser().parseFromString(await answer.text(), "text/html");
    if (page.getElementById("main") && !page.getElementById("problem")) {
      toast.hidePopover();
      return page;
    }
    problem = page.getElementById("problem")?.textContent ?? problem;
    if (answer.status === 401) problem += " Sign in again in another tab, and what you typed here is kept.";
  } catch {
    // The network failed, which is the problem as it stands.
  }
  toast.textContent = problem;
  toast.showPopover();
}

/** @type {(form: HTMLFormElement, button?: HTMLElement | null) => URLSearchParams} */
function fieldsOf(form, button) {
  const fields = new URLSearchParams();
  new FormData(form, button).forEach((value, name) => typeof value === "string" && fields.append(name, value));
  return fields;
}

/** @param {Document | undefined} page */
function showSheet(page) {
  const sheet = page?.querySelector("[data-sheet]");
  if (!sheet) return;
  dialog.replaceChildren(sheet);
  if (!dialog.open) dialog.showModal();
  (all("[required]", dialog).find((input) => !input.value) ?? all("input, select, button", dialog)[0])?.focus();
}

/** @type {(page: Document | undefined, id: string) => void} */
function replace(page, id) {
  const next = page?.getElementById(id);
  if (next) document.getElementById(id)?.replaceWith(next);
  prepare();
}

/**
 * Puts the editor's next step in place of this one, and the focus where the person will go on.
 * @param {Document} page
 * @param {string} step the value of the button that was pressed
 */
function showStep(page, step) {
  const top = scrollY;
  replace(page, "main");
  scrollTo(0, top);
  const button = all("button[name=do]:not(.unseen)").find((b) => b.value === step && b.offsetParent);
  const added = step.startsWith("add-") && button && all("[list=attributes]", button.closest("fieldset, section") ?? document).pop();
  const wrong = /^(review|save|try|form)/.test(step) && all("[aria-invalid], [role=alert]").find((e) => e.offsetParent);
  if (wrong) wrong.scrollIntoView({ block: "center" });
  else if (/^(review|back)$/.test(step)) scrollTo(0, 0);
  (wrong || added || button || all("main")[0]).focus({ preventScroll: true });
}

/**
 * Asks what the draft now says, and changes only the words about it, never the controls.
 * @param {HTMLFormElement} form
 */
async function check(form) {
  const mine = ++turn;
  await new Promise((resolve) => setTimeout(resolve, 300));
  if (mine !== turn) return;
  const fields = fieldsOf(form);
  fields.set("do", newActions ? "suggest" : "check");
  const page = await load("/editor", fields);
  if (!page || mine !== turn) return;
  for (const next of all("[data-live]", page)) {
    const shown = all("[data-live]", form).find((e) => e.dataset.live === next.dataset.live);
    if (!shown || shown.isEqualNode(next) || (next.id === "attributes" && !newActions)) continue;
    const control = shown.closest(".field")?.querySelector("input, textarea");
    if (control) control.ariaInvalid = next.textContent ? "true" : null;
    shown.replaceChildren(...Array.from(next.childNodes));
  }
  newActions = false;
}

/** Readies what has just been put on the page. */
function prepare() {
  const zones = document.getElementById("zones");
  if (zones && !zones.firstChild) zones.append(...Intl.supportedValuesOf("timeZone").map((zone) => new Option(zone, zone)));
  for (const region of all("[data-follow]")) {
    const address = region.dataset.follow ?? "";
    delete region.dataset.follow;
    setTimeout(async () => {
      const page = region.isConnected ? await load(address) : undefined;
      if (region.isConnected) replace(page, region.id);
    }, 700);
  }
}

addEventListener("submit", async (event) => {
  const form = /** @type {HTMLFormElement} */ (event.target);
  const button = /** @type {HTMLButtonElement | null} */ (event.submitter);
  if (!form.matches("[data-swap], dialog form")) return;
  event.preventDefault();
  if (form.ariaBusy) return;
  turn++;
  form.ariaBusy = "true";
  const address = button?.getAttribute("formaction") ?? form.getAttribute("action") ?? "";
  const page = await load(address, button?.hasAttribute("formenctype") ? new FormData(form, button) : fieldsOf(form, button));
  form.ariaBusy = null;
  if (!page) return;
  if (dialog.contains(form)) showSheet(page);
  else if (button?.dataset.region) replace(page, button.dataset.region);
  else showStep(page, button?.value ?? "");
});

addEventListener("click", async (event) => {
  const target = /** @type {Element} */ (event.target);
  const opener = target.closest("a[data-dialog]");
  const copier = target.closest("[data-copy]");
  if (opener && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    showSheet(await load(opener.getAttribute("href") ?? ""));
  } else if (target.closest("dialog [data-close]")) {
    event.preventDefault();
    dialog.close();
  } else if (copier) {
    const source = /** @type {HTMLElement} */ (document.getElementById(copier.getAttribute("data-copy") ?? ""));
    getSelection()?.selectAllChildren(source);
    await navigator.clipboard?.writeText(source.innerText).then(() => (copier.textContent = "Copied"));
  } else if (target.closest("[data-theme-switch]")) {
    const root = document.documentElement.dataset;
    const dark = root.theme ? root.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    remember("theme", (root.theme = dark ? "light" : "dark"));
  }
});

addEventListener("input", (event) => {
  const control = /** @type {HTMLInputElement} */ (event.target);
  const form = control.form;
  if (form?.matches("[data-filters]") && control.matches("select, [type=checkbox]")) form.requestSubmit();
  if (!form?.matches("[data-editor]") || control.matches("[name^='try.'], [name=reason], [name=force], [type=file]")) return;
  if (control.matches("[data-add-action]")) {
    const [actions] = all("[name=action]", form);
    actions.value = `${actions.value.trim()}\n${control.value}`.trim();
    actions.setAttribute("rows", String(actions.value.split("\n").length));
    control.value = "";
  }
  if (control.name.endsWith(".attribute")) {
    const example = all("#attributes option").find((option) => option.value === control.value)?.dataset.example;
    all("[name$='.value']", control.parentElement ?? form)[0].placeholder = example ? `such as ${example}` : "value";
  }
  newActions ||= control.matches("[name=action], [data-add-action]");
  unsaved = true;
  check(form);
});

addEventListener("keydown", (event) => {
  const control = /** @type {HTMLElement} */ (event.target);
  if (event.key === "Enter" && !event.isComposing && control.matches("input[name^='try.']")) {
    event.preventDefault();
    all("[value=try]")[0].click();
  } else if (event.key === "/" && !control.matches("input, textarea, select") && all("[type=search]")[0]) {
    event.preventDefault();
    all("[type=search]")[0].focus();
  }
});

addEventListener("pointermove", (event) => {
  tip.textContent = /** @type {Element} */ (event.target).closest?.("[data-tip]")?.getAttribute("data-tip") ?? "";
  tip.hidden = !tip.textContent;
  tip.style.left = `${Math.max(event.clientX - 8, tip.offsetWidth)}px`;
  tip.style.top = `${event.clientY - 8}px`;
});

addEventListener("beforeunload", (event) => unsaved && event.preventDefault());

remember("zone", Intl.DateTimeFormat().resolvedOptions().timeZone);
prepare();
