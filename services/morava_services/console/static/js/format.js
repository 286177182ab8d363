// Numbers, names and times as people read them.

export function figure(value, digits = 3) {
  if (typeof value !== "number") return value == null ? "–" : String(value);
  const size = Math.abs(value);
  if (size && (size < 1e-4 || size >= 1e9)) return Number(value.toPrecision(digits)).toExponential();
  return size >= 10 ** digits ? count(Math.round(value)) : String(Number(value.toPrecision(digits)));
}

export const count = (number) => number.toLocaleString("en");
export const plural = (number, one, many = `${one}s`) => `${count(number)} ${number === 1 ? one : many}`;
export const signed = (value, digits) => (value > 0 ? "+" : "") + figure(value, digits);
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const sentence = (text) => (/^\w*_/.test(text) ? text : capital(text)) + (/[.!?]$/.test(text) ? "" : ".");

/** DICOM's Family^Given^Middle, in each of its scripts. */
export function personName(name) {
  const spoken = ([family, ...others]) => [family, others.filter(Boolean).join(" ")].filter(Boolean).join(", ");
  return (
    name
      .split("=")
      .map((script) => spoken(script.split("^")))
      .join("=") || "No name"
  );
}

export const studyDate = (date) => date.replace(/^(\d{4})\.?(\d\d)\.?(\d\d)$/, "$1-$2-$3") || "No date";

/** Local time, with the year first like a study's date. */
export function moment(time, seconds = false) {
  const at = new Date(time);
  return new Date(at - at.getTimezoneOffset() * 60_000)
    .toISOString()
    .slice(0, seconds ? 19 : 16)
    .replace("T", " ");
}
