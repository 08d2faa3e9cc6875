// The codes that a coder is putting together for one line, before they are saved.

export class Draft {
  #history = [];
  #titles = new Map();

  constructor(line) {
    this.line = line;
    this.codes = (line.decision ?? line).codes;
    this.selected = 0;
    for (const { codes, titles } of [line, ...line.alternatives, line.decision ?? line]) {
      codes.forEach((code, index) => this.#titles.set(code, titles[index]));
    }
  }

  get isEdited() {
    return String(this.codes) !== String((this.line.decision ?? this.line).codes);
  }

  /** The model's next best codings, and its own answer last once the coder has left it. */
  get alternatives() {
    const { line } = this;
    return String(this.codes) === String(line.codes) ? line.alternatives : [...line.alternatives, line];
  }

  title(code) {
    return this.#titles.get(code);
  }

  select(index) {
    this.selected = Math.max(Math.min(index, this.codes.length - 1), 0);
  }

  take(index) {
    if (this.alternatives[index]) this.#change(this.alternatives[index].codes, 0);
  }

  add(code, title, replaces) {
    this.#titles.set(code, title);
    const codes = [...new Set(replaces ? this.codes.toSpliced(this.selected, 1, code) : [...this.codes, code])];
    this.#change(codes, codes.indexOf(code));
  }

  remove(index = this.selected) {
    this.#change(this.codes.toSpliced(index, 1), index);
  }

  move(step, from = this.selected) {
    const to = from + step;
    if (this.codes[to]) this.#change(this.codes.with(from, this.codes[to]).with(to, this.codes[from]), to);
  }

  /** Takes back the last edit, and says whether there was one. */
  undo() {
    if (!this.#history.length) return false;
    [this.codes, this.selected] = this.#history.pop();
    return true;
  }

  #change(codes, selected) {
    if (String(codes) !== String(this.codes)) this.#history.push([this.codes, this.selected]);
    this.codes = codes;
    this.select(selected);
  }
}
