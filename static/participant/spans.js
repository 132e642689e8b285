// Marks words in a shown text by mouse, finger or keyboard. A hidden input holds the marks as JSON. It follows study.js.
"use strict";
{
  const EACH_ALONE = /[\p{Script=Han}\p{Script=Hiragana}\p{Script=Katakana}]/u;
  const length = (text) => [...text].length; // In code points, as the server counts.

  // A piece never ends inside what a reader takes for one character. Chinese and Japanese are marked by the character.
  const piecesOf = (text) => {
    const cut = (whole, granularity) => [...new Intl.Segmenter("en", { granularity }).segment(whole)].map((one) => one.segment);
    return cut(text, "word").flatMap((word) => (EACH_ALONE.test(word) ? cut(word, "grapheme") : [word]));
  };

  // The text itself: its words, how they are painted, and which of them someone means.
  class MarkableText {
    constructor(element, onChoice) {
      Object.assign(this, { element, onChoice, characters: [...element.textContent], pieces: [], at: -1, from: -1 });
      let start = 0;
      for (const text of piecesOf(element.textContent)) {
        const node = Object.assign(document.createElement("span"), { textContent: text });
        this.pieces.push({ node, start, end: (start += length(text)) });
        if (text.trim()) node.dataset.word = "";
      }
      this.words = this.pieces.filter(({ node }) => "word" in node.dataset);
      element.replaceChildren();
      for (const { node } of this.pieces) element.append(node);
      element.classList.add("markable");
      element.tabIndex = 0;
      element.addEventListener("keydown", (event) => this.key(event));
      element.addEventListener("pointerdown", () => element.classList.remove("by-keys"));
      element.addEventListener("focus", () => {
        if (element.matches(":focus-visible")) this.goTo(Math.max(0, this.at), false);
      });
      element.addEventListener("click", ({ target }) => {
        const word = this.words.find(({ node }) => node === target);
        if (word && !this.wasDragged) onChoice(word, "tap");
      });
    }

    quote = ({ start, end }) => this.characters.slice(start, end).join("");

    // The words that the browser's own selection touches, even if it starts or ends outside the text.
    selected() {
      const selection = getSelection();
      if (selection.isCollapsed || !selection.getRangeAt(0).intersectsNode(this.element)) return null;
      const [range, before] = [selection.getRangeAt(0), new Range()];
      const offsetOf = (node, offset) => {
        before.selectNodeContents(this.element);
        const side = before.comparePoint(node, offset);
        if (!side) before.setEnd(node, offset);
        return side < 0 ? 0 : length(before.toString());
      };
      const [start, end] = [offsetOf(range.startContainer, range.startOffset), offsetOf(range.endContainer, range.endOffset)];
      const touched = this.words.filter((word) => word.start < end && word.end > start);
      return touched.length ? { start: touched[0].start, end: touched.at(-1).end } : null;
    }

    chosen() {
      const [first, last] = [this.from, this.at].sort((a, b) => a - b).map((place) => this.words[place]);
      return { start: first.start, end: last.end };
    }

    goTo(place, extend) {
      if (!this.words.length) return;
      this.at = Math.max(0, Math.min(this.words.length - 1, place));
      if (!extend || this.from < 0) this.from = this.at;
      const { start, end } = this.chosen();
      for (const piece of this.pieces) piece.node.classList.toggle("chosen", piece.start >= start && piece.end <= end);
      this.element.classList.add("by-keys");
      this.words[this.at].node.scrollIntoView({ block: "nearest" });
      this.onChoice({ start, end }, "move");
    }

    onNextLine(step) {
      const box = (place) => this.words[place].node.getBoundingClientRect();
      const [here, isWord] = [box(this.at), (place) => place in this.words];
      let place = this.at;
      while (isWord(place + step) && Math.abs(box(place).top - here.top) < here.height / 2) place += step;
      const [top, away] = [box(place).top, (other) => Math.abs(box(other).left - here.left)];
      while (isWord(place + step) && Math.abs(box(place + step).top - top) < here.height / 2 && away(place + step) < away(place)) {
        place += step;
      }
      return place;
    }

    key(event) {
      if (event.altKey || event.ctrlKey || event.metaKey || !this.words.length) return;
      const onward = this.element.matches(":dir(rtl)") ? -1 : 1;
      const move = {
        ArrowRight: () => this.at + onward,
        ArrowLeft: () => this.at - onward,
        ArrowDown: () => this.onNextLine(1),
        ArrowUp: () => this.onNextLine(-1),
        Home: () => 0,
        End: () => Infinity,
      }[event.key];
      if (!move && event.key !== "Enter" && event.key !== " ") return;
      event.preventDefault();
      if (this.at < 0 && event.key !== "End") this.goTo(0, false);
      else if (move) this.goTo(move(), event.shiftKey);
      else this.onChoice(this.chosen(), "keys");
    }

    paint(marks, classesOf) {
      for (const { node, start, end } of this.pieces) {
        const classes = marks.filter((mark) => mark.start < end && mark.end > start).flatMap(classesOf);
        node.className = [...new Set(classes), ...(node.matches(".chosen") ? ["chosen"] : [])].join(" ");
      }
    }
  }

  // One question: its marks, their list, and the editor for one of them.
  class Marking {
    constructor(question) {
      const own = (selector) => question.querySelector(selector);
      const [entry, editor] = [...question.querySelectorAll("template")].map(({ content }) => content.firstElementChild);
      const element = document.querySelectorAll("[data-stimulus]")[question.dataset.place];
      Object.assign(this, { own, entry, words: question.dataset, input: own("[type=hidden]"), open: null });
      this.marks = this.saved();
      this.text = new MarkableText(element, (span, how) => this.choose(span, how));
      Object.assign(element, { role: "application", ariaLabel: `${this.words.text}: ${element.textContent}` });
      element.setAttribute("aria-describedby", own(".marking .note").id);
      element.after((this.editor = document.importNode(editor, true)));
      this.editor.addEventListener("click", (event) => this.press(event, this.open));
      this.editor.addEventListener("change", ({ target }) => this.label(target));
      this.editor.addEventListener("keydown", (event) => {
        if (event.key !== "Escape" && !(event.key === "Enter" && event.target.matches("input"))) return;
        event.preventDefault();
        this.close(true);
      });
      own("[data-omit]")?.addEventListener("click", ({ target }) => this.add({ start: null, end: null }, target));
      for (const quoted of question.querySelectorAll(".quoting input")) quoted.disabled = true;
      own(".quoting").hidden = true;
      own(".marking").hidden = false;
      this.draw();
    }

    saved() {
      try {
        return [...JSON.parse(this.input.value)];
      } catch {
        return [];
      }
    }

    radios = (name) => [...this.editor.querySelectorAll(`[name$=".${name}"]`)];
    isFinished = (mark) => ["option", "category"].every((name) => mark[name] || !this.radios(name).length);
    quote = (mark) => (mark.start === null ? this.words.missing : this.text.quote(mark));
    labels = (mark) => [mark.option, mark.category, !this.isFinished(mark) && this.words.unfinished].filter(Boolean).join(", ");
    say = (said) => (this.own("[role=status]").textContent = said);

    classesOf = (mark) => [
      "marked",
      ...(mark.option && mark.option === this.radios("option").at(-1)?.value ? ["last"] : []),
      ...(this.isFinished(mark) ? [] : ["unfinished"]),
      ...(mark === this.open ? ["open"] : []),
    ];

    choose({ start, end }, how) {
      const covers = (mark) => mark.start !== null && mark.start <= start && mark.end >= end;
      const [open, under] = [this.open, this.marks.findLast(covers)];
      if (how === "move") return this.say([this.text.quote({ start, end }), under && this.labels(under)].filter(Boolean).join(": "));
      if (sending) return;
      const returnTo = how === "touch" ? null : this.text.element;
      const same = this.marks.find((mark) => mark.start === start && mark.end === end);
      const isOneWord = this.text.words.some((word) => word.start === start && word.end === end);
      if (open?.end && how === "tap" && (!under || under === open)) {
        // While a mark is open, a tap moves its last word, or its first if it comes before that.
        this.change(open, start < open.start ? { start } : { end });
      } else if (open?.end && how !== "tap" && !same && !this.isFinished(open)) {
        this.change(open, { start, end });
        this.edit(open, returnTo);
      } else if (same || (under && isOneWord && how !== "drag")) {
        this.edit(same ?? under, returnTo);
      } else {
        this.add({ start, end }, returnTo);
      }
    }

    add(span, returnTo) {
      if (sending) return;
      this.marks.push({ ...span, option: "", category: "" });
      this.edit(this.marks.at(-1), returnTo);
      this.store();
    }

    change(mark, changes) {
      if (!sending) Object.assign(mark, changes);
      this.store();
    }

    label(radio) {
      this.change(this.open, { [radio.name.split(".").at(-1)]: radio.value });
      if (this.closesOnChange && this.isFinished(this.open)) this.close(false);
    }

    remove(mark) {
      if (sending) return;
      this.marks = this.marks.filter((other) => other !== mark);
      if (mark === this.open) this.close(true);
      else (this.own("[data-omit]") ?? this.text.element).focus();
      this.store();
      this.say(this.words.removed);
    }

    press({ target, detail }, mark) {
      // An arrow key also clicks a radio button, but it may only be passing by.
      if (target.closest("label") && !target.matches("input")) this.viaLabel = true;
      else if (target.matches("input")) [this.closesOnChange, this.viaLabel] = [detail > 0 || this.viaLabel, false];
      if (target.matches("[data-done]")) this.close(true);
      if (target.matches("[data-remove]")) this.remove(mark);
      if (target.matches("[data-change]")) this.edit(mark, this.text.element);
    }

    edit(mark, returnTo) {
      Object.assign(this, { open: mark, returnTo });
      for (const name of ["option", "category"]) {
        for (const radio of this.radios(name)) radio.checked = radio.value === mark[name];
      }
      this.draw();
      if (!returnTo) return;
      (this.editor.querySelector(":checked") ?? this.editor.querySelector("input, button")).focus({ preventScroll: true });
      this.editor.scrollIntoView({ block: "nearest" });
      // On a small screen the editor covers the text. Uncover as much as leaves the marked words in sight.
      const word = this.text.element.querySelector(".open")?.getBoundingClientRect();
      const covered = this.text.element.getBoundingClientRect().bottom + 12 - this.editor.getBoundingClientRect().top;
      if (word && covered > 1) scrollBy(0, Math.max(0, Math.min(covered, word.top - 80)));
    }

    close(byKeys) {
      if (this.open && this.marks.includes(this.open)) this.say(`${this.quote(this.open)}: ${this.labels(this.open)}`);
      this.open = null;
      this.draw();
      if (byKeys) this.returnTo?.focus({ preventScroll: this.returnTo === this.text.element });
    }

    store() {
      this.input.value = this.marks.length ? JSON.stringify(this.marks) : "";
      this.draw();
      this.own(".none input").dispatchEvent(new Event("input", { bubbles: true }));
    }

    draw() {
      const none = this.own(".none input");
      if ((none.disabled = this.marks.length > 0)) none.checked = false;
      this.text.paint(this.marks, this.classesOf);
      const inOrder = this.marks.toSorted((a, b) => (a.start ?? 1e9) - (b.start ?? 1e9));
      this.own(".marks").replaceChildren(...inOrder.map((mark) => this.listed(mark)));
      this.editor.hidden = !this.open;
      if (this.open) this.show(this.editor, this.open);
    }

    show(holder, mark) {
      Object.assign(holder.querySelector("mark"), { textContent: this.quote(mark), className: this.classesOf(mark).join(" ") });
    }

    listed(mark) {
      const entry = document.importNode(this.entry, true);
      this.show(entry, mark);
      entry.querySelector("small").textContent = this.labels(mark);
      for (const button of entry.querySelectorAll("button")) button.ariaLabel = `${button.textContent}: ${this.quote(mark)}`;
      entry.addEventListener("click", (event) => this.press(event, mark));
      return entry;
    }
  }

  let markings = [];
  let pointer = { type: "", inText: null };

  document.addEventListener("pointerdown", ({ pointerType, target }) => {
    pointer = { type: pointerType, inText: markings.find(({ text }) => text.element.parentElement.contains(target)) };
    for (const { text } of markings) text.wasDragged = false;
  });

  document.addEventListener("pointerup", ({ target }) => {
    const span = pointer.type === "mouse" && !target.closest(".editor :is(label, button)") && pointer.inText?.text.selected();
    if (!span) return;
    pointer.inText.text.wasDragged = true;
    getSelection().removeAllRanges();
    pointer.inText.choose(span, "drag");
  });

  // A long press selects words with handles, and raises no pointerup.
  document.addEventListener("selectionchange", () => {
    const span = pointer.type !== "mouse" && pointer.inText?.text.selected();
    if (span) pointer.inText.choose(span, "touch");
  });

  onEachPage(() => {
    markings = [...document.querySelectorAll(".spans")].map((question) => new Marking(question));
  });
}
