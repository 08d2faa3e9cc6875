// A certificate as a coder has it, before it is saved.

export const CAUSE = "cause";
const stored = (line) => (line.decision ?? line).codes;
export const isInDoubt = (line) => Boolean(line.review) && !line.decision;

export class Draft {
  #history = [];
  #visited = new Set();
  #titles;

  /** `kept` is what `toJSON` gave for an earlier draft of the certificate. */
  constructor(certificate, kept) {
    const { lines, decision, reading } = certificate;
    this.certificate = certificate;
    this.#titles = { ...kept?.titles, ...(decision && { [decision.cause]: decision.title }) };
    /** By position: the codes, and whether they are for the equal lines too. */
    this.edits = kept?.edits ?? {};
    /** The coder's own cause; empty while the selected one stands. */
    this.cause = kept?.cause ?? certificate.chosen_cause;
    this.#learn(lines.flatMap((line) => [line, ...line.alternatives, line.decision ?? line]));
    this.show(reading);
    /** What can be opened, from top to bottom. */
    this.items = reading.selection ? [...lines, CAUSE] : lines;
    const wasOpen = lines.find((line) => line.position === kept?.open);
    this.visit(wasOpen ?? lines.find(isInDoubt) ?? this.items.at(reading.selection ? -1 : 0));
  }

  toJSON() {
    const cause = this.cause === this.certificate.chosen_cause ? undefined : this.cause;
    const { edits, certificate, line } = this;
    return { edits, cause, titles: this.#titles, revision: certificate.revision, open: line?.position };
  }

  /** The open line; null while the cause is open. */
  get line() {
    return this.open === CAUSE ? null : this.open;
  }

  get isEdited() {
    return this.cause !== this.certificate.chosen_cause || this.certificate.lines.some((line) => this.hasEdited(line));
  }

  /** The edits as the service takes them. */
  get request() {
    const lines = Object.entries(this.edits).map(([position, edit]) => ({ position: Number(position), ...edit }));
    return { lines, cause: this.cause };
  }

  /** The cause that accepting would save. */
  get shownCause() {
    const { selection } = this.reading;
    return this.cause ? { cause: this.cause, title: this.title(this.cause) } : selection;
  }

  /** The next line in doubt that the coder has not had open. */
  get unseen() {
    return this.certificate.lines.find((line) => isInDoubt(line) && !this.#visited.has(line));
  }

  /** For a line, the model's other codings. For the cause, the selector's, and then the certificate's other codes. */
  get alternatives() {
    const { line } = this;
    if (line) return [...line.alternatives, line].filter(({ codes }) => String(codes) !== String(this.codesOf(line)));
    const { selection } = this.reading;
    const written = this.certificate.lines.flatMap((each) => this.codesOf(each));
    const all = [
      selection,
      ...selection.alternatives,
      ...written.map((cause) => ({ cause, title: this.title(cause) })),
    ];
    const isFirst = ({ cause }, at) => all.findIndex((other) => other.cause === cause) === at;
    return all
      .filter((each, at) => each.cause && each.cause !== this.shownCause.cause && isFirst(each, at))
      .slice(0, 9);
  }

  hasEdited(line) {
    const edit = this.edits[line.position];
    return Boolean(edit) && (edit.equal_lines || String(edit.codes) !== String(stored(line)));
  }

  /** The line as context has it now, if that is not as it is stored. */
  inContext(line) {
    return this.reading.lines.find(({ position }) => position === line.position);
  }

  codesOf(line) {
    return (this.edits[line.position] ?? this.inContext(line))?.codes ?? stored(line);
  }

  title(code) {
    return this.#titles[code];
  }

  /** Takes what the service says follows from the edits. */
  show(reading) {
    this.reading = reading;
    this.#learn(reading.lines);
  }

  visit(item) {
    this.open = item;
    this.selected = 0;
    this.#visited.add(item);
  }

  select(index) {
    if (this.line) this.selected = Math.max(Math.min(index, this.codesOf(this.line).length - 1), 0);
  }

  take(index) {
    const chosen = this.alternatives[index];
    if (chosen && this.line) this.#change(chosen.codes, 0);
    else if (chosen) this.add(chosen.cause, chosen.title);
  }

  add(code, title, replaces) {
    this.#titles[code] = title;
    if (!this.line) return this.#choose(code === this.reading.selection.cause ? "" : code);
    const now = this.codesOf(this.line);
    const codes = [...new Set(replaces ? now.toSpliced(this.selected, 1, code) : [...now, code])];
    this.#change(codes, codes.indexOf(code));
  }

  remove(index = this.selected) {
    if (this.line) this.#change(this.codesOf(this.line).toSpliced(index, 1), index);
    else this.#choose("");
  }

  move(step, from = this.selected) {
    const [codes, to] = [this.line ? this.codesOf(this.line) : [], from + step];
    if (codes[to]) this.#change(codes.with(from, codes[to]).with(to, codes[from]), to);
  }

  /** Marks the open line's codes, as they are now, for its equal lines too. */
  extend(accepted_lines) {
    this.#remember();
    this.edits[this.line.position] = { codes: this.codesOf(this.line), equal_lines: true, accepted_lines };
  }

  get canUndo() {
    return this.#history.length > 0 || this.isEdited;
  }

  /** Takes back the last edit, or all of them if they came from an earlier draft. */
  undo() {
    Object.assign(this, this.#history.pop() ?? { edits: {}, cause: this.certificate.chosen_cause, selected: 0 });
  }

  #remember() {
    this.#history.push({ edits: { ...this.edits }, cause: this.cause, open: this.open, selected: this.selected });
  }

  #choose(cause) {
    if (cause !== this.cause) this.#remember();
    this.cause = cause;
  }

  #change(codes, selected) {
    if (this.line.is_given) return;
    if (String(codes) !== String(this.codesOf(this.line))) {
      this.#remember();
      this.edits[this.line.position] = { codes };
    }
    this.select(selected);
  }

  #learn(codings) {
    for (const { codes, titles } of codings) codes.forEach((code, index) => (this.#titles[code] = titles[index]));
  }
}
