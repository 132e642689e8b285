// Lets a ranking's rows be dragged, or moved with the arrow keys. Its radio buttons hold the answer. It follows study.js.
"use strict";

onEachPage(() => {
  for (const ranking of document.querySelectorAll(".ranking")) {
    const list = ranking.querySelector(".rows");
    const rows = () => [...list.children];
    const rankOf = (row) => Number(row.querySelector(":checked")?.value ?? Infinity);
    const nameOf = (row) => row.querySelector("b").textContent;

    // The other rows move around `still`, because moving an element would take the focus and the pointer from it.
    const arrange = (order, still) => {
      const place = order.indexOf(still);
      still.before(...order.slice(0, place));
      still.after(...order.slice(place + 1));
    };
    const byRank = () => rows().sort((a, b) => Math.min(rankOf(a), 99) - Math.min(rankOf(b), 99));

    const move = (row, place) => {
      const order = rows().filter((other) => other !== row);
      order.splice(Math.max(0, place), 0, row);
      arrange(order, row);
    };

    // Each row gets its place as its rank. Ties among the rows that were not moved stay.
    const settle = (moved) => {
      const [order, before] = [rows(), rows().map(rankOf)];
      let rank = 0;
      order.forEach((row, place) => {
        const isTied = before[place] === before[place - 1] && before[place] < Infinity;
        if (!isTied || !("ties" in ranking.dataset) || [row, order[place - 1]].includes(moved)) rank = place + 1;
        row.querySelector(`[value="${rank}"]`).checked = true;
      });
      moved.querySelector(":checked").dispatchEvent(new Event("input", { bubbles: true }));
      const said = ranking.dataset.moved.replace("{rank}", rankOf(moved)).replace("{text}", () => nameOf(moved));
      ranking.querySelector("[role=status]").textContent = said;
    };

    const texts = document.querySelectorAll(".side [data-stimulus]");
    for (const [side, row] of rows().entries()) {
      row.querySelector("small").textContent = texts[side].innerText.slice(0, 200); // The texts may be out of sight.
      const handle = row.querySelector(".handle");
      handle.ariaLabel = handle.title = ranking.dataset.move.replace("{text}", () => nameOf(row));
      handle.hidden = false;

      handle.addEventListener("keydown", (event) => {
        const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
        if (!step || sending) return;
        event.preventDefault();
        arrange(byRank(), row);
        move(row, rows().indexOf(row) + step);
        settle(row);
        row.scrollIntoView({ block: "nearest" });
      });

      let grabbedAt = null;
      handle.addEventListener("pointerdown", (event) => {
        if (sending || event.button) return;
        handle.setPointerCapture(event.pointerId);
        grabbedAt = event.clientY;
      });
      handle.addEventListener("pointermove", ({ clientY }) => {
        if (grabbedAt === null || (!row.matches(".moving") && Math.abs(clientY - grabbedAt) < 6)) return;
        if (!row.matches(".moving")) arrange(byRank(), row);
        row.classList.add("moving");
        const middles = rows().filter((other) => other !== row).map((other) => other.getBoundingClientRect());
        move(row, middles.filter(({ top, height }) => top + height / 2 < clientY).length);
        scrollBy(0, clientY < 50 ? -12 : clientY > innerHeight - 50 ? 12 : 0);
      });
      handle.addEventListener("lostpointercapture", () => {
        if (row.matches(".moving")) settle(row);
        row.classList.remove("moving");
        grabbedAt = null;
      });
    }

    ranking.querySelector(".note [hidden]").hidden = false;
    arrange(byRank(), list.firstElementChild);
  }
});
