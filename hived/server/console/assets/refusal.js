// A refusal, in the console's words. The daemon's begin with the API's name for a field: "source_ref: is empty."

const WORDS = {
  base_url: "server",
  create_time: "creation time",
  expire_time: "expiry",
  max_importance: "highest importance",
  profile_budget: "profile budget",
  source_ref: "project",
  time_zone: "time zone",
  vault_budget: "vault budget",
};
const API_NAME = new RegExp(`\\b(${Object.keys(WORDS).join("|")})\\b`, "g");
const FIELD = /^([a-z][a-z_]*)(?:\[\d+\])?: (.*)$/s;
// "is empty" needs a subject, and "that memory is pruned" has one.
const PREDICATE = /^(?:is|has|was|must|exists|needs|asks|holds|names|cannot)\b/;

export const inWords = (text) => text.replace(API_NAME, (word) => WORDS[word]);
const capitalised = (text) => text[0].toUpperCase() + text.slice(1);

export class Refusal extends Error {
  /** `field` is the name of the control that is at fault, and `reason` what is wrong with it. */
  constructor(field, reason, message = reason) {
    super(message);
    Object.assign(this, { field, reason });
  }

  static fromDaemon(status, text) {
    const [, name = "", rest = text] = text.match(FIELD) ?? [];
    const reason = inWords(rest);
    const subject = PREDICATE.test(reason) && name ? `the ${WORDS[name] ?? name.replaceAll("_", " ")} ` : "";
    const field = name.replace(/_(.)/g, (_, letter) => letter.toUpperCase());
    return Object.assign(new Refusal(field, reason, name ? capitalised(subject + reason) : reason), { status });
  }

  /** As it is said beside the field that has this label. */
  beside(label) {
    if (PREDICATE.test(this.reason)) return `${label === "Expires" ? "The expiry" : label} ${this.reason}`;
    return /^[a-z]/.test(this.reason) ? `${label}: ${this.reason}` : this.reason;
  }
}
