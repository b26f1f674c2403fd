// Tells times in the reader's own zone. The server writes them in UTC, for a page with no script.

/** @type {[Intl.RelativeTimeFormatUnit, number][]} */
const units = [["day", 86400], ["hour", 3600], ["minute", 60]];
const relative = new Intl.RelativeTimeFormat("en");
const local = new Intl.DateTimeFormat("en-GB", {
  day: "numeric", month: "short", year: "numeric", hour: "2-digit", minute: "2-digit", second: "2-digit", timeZoneName: "short",
});

/**
 * What is left is rounded down, so that nobody counts on time that they do not have.
 * @param {Date} date
 */
function fromNow(date) {
  const seconds = (date.getTime() - Date.now()) / 1000;
  const unit = units.find(([, length]) => Math.abs(seconds) >= length);
  if (unit) return relative.format(Math.trunc(seconds / unit[1]), unit[0]);
  return seconds > 10 ? "within a minute" : "just now";
}

/** @param {Date} date */
function left(date) {
  const text = fromNow(date);
  return text === "within a minute" ? "seconds left" : text.replace(/^in (.*)/, "$1 left");
}

export function tellTimes() {
  for (const time of document.querySelectorAll("time")) {
    const date = new Date(time.dateTime);
    const text = time.hasAttribute("data-left") ? left(date) : time.hasAttribute("data-ago") ? fromNow(date) : local.format(date);
    if (time.textContent === text) continue;
    time.textContent = text;
    time.title = local.format(date);
  }
}
