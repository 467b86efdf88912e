// Numbers, shapes and times, as people read them.

export const ALL_DIGITS = 10; // for a value that the user gave

const NOTHING = "–";
const WHOLE = new Intl.NumberFormat("en");
const RELATIVE = new Intl.RelativeTimeFormat("en", { style: "short" });

export const count = (value) => (value == null ? NOTHING : WHOLE.format(value));
export const counted = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
export const shape = (sizes) => sizes.map(count).join(" × ");
export const cellCount = (sizes) => sizes.reduce((product, size) => product * size, 1);
export const shareObserved = (of) => of.observed / cellCount(of.shape);
export const jobName = (job) => job.name || `Job ${job.id.slice(0, 8)}`;
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const words = (name) => sentence(name.replace(/^tt_/, "TT_").replaceAll("_", " "));

export function number(value, digits = 3) {
  if (value == null) return NOTHING;
  const size = Math.abs(value);
  if (size !== 0 && (size < 1e-3 || size >= 1e9)) return value.toExponential(digits - 1).replace(/\.?0+e/, "e");
  if (size >= 10 ** digits) return count(Math.round(value));
  return value.toLocaleString("en", { maximumSignificantDigits: digits });
}

/** Never rounds a share up to all, nor down to none. */
export function percent(share) {
  if (share == null) return NOTHING;
  if (share > 0.999 && share < 1) return ">99.9%";
  return `${number(100 * share, share > 0.99 ? 3 : 2)}%`;
}

export function duration(seconds) {
  if (seconds == null) return NOTHING;
  if (seconds < 59.5) return `${seconds.toFixed(seconds < 1 ? 2 : seconds < 10 ? 1 : 0)} s`;
  const [whole, minutes] = [Math.round(seconds), Math.round(seconds / 60)];
  if (whole < 3600) return `${Math.floor(whole / 60)} min ${whole % 60} s`;
  return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** How long a job ran, or has run so far. */
export function runTime(job) {
  if (job.started_at && job.finished_at) return (new Date(job.finished_at) - new Date(job.started_at)) / 1000;
  return job.progress?.elapsed;
}

export function ago(timestamp) {
  const seconds = (Date.now() - new Date(timestamp)) / 1000;
  const units = Object.entries({ day: 86_400, hour: 3600, minute: 60 });
  const [unit, length] = units.find(([, size]) => seconds >= size) ?? [];
  return unit ? RELATIVE.format(-Math.floor(seconds / length), unit) : "just now";
}

/** The parameters that were given, but for the method and any arrays of features. */
export function parameters(job) {
  const given = Object.entries(job.parameters).filter(([name]) => !["method", "features"].includes(name));
  return given.map(([name, value]) => `${name}=${JSON.stringify(value)}`).join(", ");
}

/** The labels without a long start that they all share, which would leave no room for what tells them apart. */
export function withoutCommonStart(labels, room) {
  if (labels.length < 2 || labels.every((label) => label.length <= room)) return labels;
  let shared = 0;
  while (shared < labels[0].length && labels.every((label) => label[shared] === labels[0][shared])) shared += 1;
  const wholeWords = labels[0].slice(0, shared).replace(/[\p{L}\p{N}\p{Cs}]{0,6}$/u, "").length;
  return wholeWords > 3 ? labels.map((label) => `…${label.slice(wholeWords)}`) : labels;
}

/** A finished model's size, in its method's own terms. */
export function describeSize(report) {
  const ranks = report?.component_ranks ?? report?.ranks;
  if (!ranks) return null;
  return report.method === "cp" && report.component_ranks ? counted(ranks[0], "component") : `ranks ${ranks.join(", ")}`;
}

export function bytes(size) {
  const power = Math.min(3, Math.floor(Math.log10(size || 1) / 3));
  return `${number(size / 1000 ** power)} ${["bytes", "kB", "MB", "GB"][power]}`;
}
