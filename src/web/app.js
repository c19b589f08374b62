// Conveniences only: every page works without this file.
"use strict";

// The server stops reading at its limit, and so could not give the text back.
const BYTES_AROUND_A_PART = 400;

// A page that the browser kept whole for Back still holds what was typed after it was shown. Only a pasted log is worth that.
addEventListener("pageshow", (event) => {
  if (event.persisted) for (const each of document.querySelectorAll("form:not(#match)")) each.reset();
});

const form = document.getElementById("match");
if (form) {
  const { log, file } = form.elements;
  let textWhenChosen = "";

  /** What the user did last is what they mean. Text that files have overtaken stays in its box, dimmed. */
  const choose = (files) => {
    const chosen = new DataTransfer();
    for (const each of files) chosen.items.add(each);
    file.files = chosen.files;
    textWhenChosen = log.value.trim();
    log.classList.toggle("overtaken", chosen.files.length > 0);
  };
  file.addEventListener("change", () => choose([...file.files]));
  log.addEventListener("input", () => log.value.trim() !== textWhenChosen && choose([]));
  addEventListener("pageshow", (event) => event.persisted && choose([]));
  form.addEventListener("formdata", ({ formData }) => {
    if (file.files.length === 0) return;
    formData.set("overtaken", log.value);
    formData.set("log", "");
  });

  const refuse = (text) => {
    const cause = document.getElementById("cause");
    cause.textContent = text;
    cause.hidden = false;
    cause.scrollIntoView({ block: "nearest" });
  };
  form.addEventListener("submit", (event) => {
    const parts = [new Blob([log.value.replaceAll("\n", "\r\n")]), ...file.files];
    if (parts.reduce((sum, part) => sum + part.size + BYTES_AROUND_A_PART, 0) <= form.dataset.mostBytes) return;
    event.preventDefault();
    refuse(form.dataset.tooLarge);
  });
  log.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  });

  const hasFiles = (event) => event.dataTransfer.types.includes("Files");
  document.addEventListener("dragover", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    form.classList.add("dropping");
  });
  document.addEventListener("dragleave", () => form.classList.remove("dropping"));
  document.addEventListener("drop", async (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    form.classList.remove("dropping");
    // The items can be read only until this handler first waits.
    const items = [...event.dataTransfer.items].filter((item) => item.kind === "file");
    const dropped = items.map((item) => item.webkitGetAsEntry() ?? item.getAsFile());
    const files = [];
    try {
      for await (const each of filesIn(dropped)) {
        if (files.push(each) > form.dataset.mostLogs) return refuse(`That is over the limit of ${form.dataset.mostLogs} logs; run kb cluster on the folder.`);
      }
    } catch {
      return refuse("The browser could not read what you dropped; choose the files with the button.");
    }
    if (files.length === 0) return refuse("That folder has no files.");
    choose(files);
    form.requestSubmit();
  });
}

/** Each file of these files and folders, named by its path. As in `kb cluster`, hidden ones within a folder are passed over. */
async function* filesIn(entries) {
  for (const entry of entries) {
    if (entry instanceof File) {
      yield entry;
    } else if (entry.isFile) {
      yield new File([await new Promise((done, failed) => entry.file(done, failed))], entry.fullPath.slice(1));
    } else {
      const reader = entry.createReader();
      const next = () => new Promise((done, failed) => reader.readEntries(done, failed));
      for (let some = await next(); some.length > 0; some = await next()) yield* filesIn(some.filter(({ name }) => !name.startsWith(".")));
    }
  }
}

const labels = new Map([...document.querySelectorAll("button[data-copy]")].map((button) => [button, button.textContent]));
for (const button of labels.keys()) {
  button.hidden = false;
  button.addEventListener("click", async () => {
    for (const [other, label] of labels) other.textContent = label;
    const source = document.getElementById(button.dataset.copy);
    source.select();
    // Browsers offer the clipboard only on https and localhost.
    try {
      await navigator.clipboard.writeText(source.value);
      button.textContent = "Copied";
    } catch {
      button.textContent = "Selected: now copy it";
    }
  });
}
