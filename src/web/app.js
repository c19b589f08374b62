// Conveniences only: every page works without this file.
"use strict";

// A page that the browser kept whole for Back still holds what was typed after it was shown.
addEventListener("pageshow", (event) => {
  if (event.persisted) for (const each of document.forms) each.reset();
});

const form = document.getElementById("match");
if (form) {
  const { log, file } = form.elements;
  const hasFiles = (event) => event.dataTransfer.types.includes("Files");
  document.addEventListener("dragover", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    form.classList.add("dropping");
  });
  document.addEventListener("dragleave", () => form.classList.remove("dropping"));
  document.addEventListener("drop", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    form.classList.remove("dropping");
    file.files = event.dataTransfer.files;
    log.value = "";
    form.requestSubmit();
  });
  log.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  });

  // What the user did last is what they mean.
  log.addEventListener("input", () => (file.value = ""));
  file.addEventListener("change", () => file.files.length > 0 && (log.value = ""));

  // The server stops reading at its limit, and so could not give the text back.
  form.addEventListener("submit", (event) => {
    const BYTES_AROUND_A_PART = 400;
    const parts = [new Blob([log.value.replaceAll("\n", "\r\n")]), ...file.files];
    if (parts.reduce((sum, part) => sum + part.size + BYTES_AROUND_A_PART, 0) <= form.dataset.mostBytes) return;
    event.preventDefault();
    const cause = document.getElementById("cause");
    cause.textContent = form.dataset.tooLarge;
    cause.hidden = false;
    cause.scrollIntoView({ block: "nearest" });
  });
}

for (const button of document.querySelectorAll("button[data-copy]")) {
  button.hidden = false;
  button.addEventListener("click", async () => {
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
