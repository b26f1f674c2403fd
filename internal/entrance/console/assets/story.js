// Puts the times of Activity's filters and chart in the reader's zone. Addresses keep them in UTC, so a link means the same to everyone.

/** @param {Date} date */
const utcMinute = (date) => date.toISOString().slice(0, 16);

/** @param {Date} date */
const localMinute = (date) => utcMinute(new Date(date.getTime() - date.getTimezoneOffset() * 60_000));

for (const input of document.querySelectorAll("input")) {
  if (input.type !== "datetime-local") continue;
  if (input.defaultValue) input.defaultValue = localMinute(new Date(`${input.defaultValue}Z`));
  input.form?.addEventListener("formdata", ({ formData }) => {
    const date = new Date(input.value);
    if (!Number.isNaN(date.getTime())) formData.set(input.name, utcMinute(date));
  });
}

for (const zone of document.querySelectorAll("[data-zone]")) zone.textContent = "(your time)";

for (const tick of document.querySelectorAll("[data-tick]")) {
  /** @type {Intl.DateTimeFormatOptions} */
  const parts = tick.closest("[data-dated]") ? { day: "numeric", month: "short" } : { hour: "2-digit", minute: "2-digit" };
  tick.textContent = new Date(tick.getAttribute("data-tick") ?? "").toLocaleString("en-GB", parts);
}
