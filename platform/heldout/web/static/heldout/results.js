// The leaderboard's live updates and its dialog of tests. Without them, links lead to the same things.

const byId = (id) => document.getElementById(id);

document.addEventListener("htmx:configRequest", (event) => {
  if (event.target.id !== "poll") return;
  if (document.hidden || byId("follow")?.checked === false || byId("tests").open) event.preventDefault();
  event.detail.headers["Board-Seen"] = byId("board").dataset.state;
});

document.addEventListener("htmx:afterSwap", ({ target }) => {
  if (target.id === "tests") target.showModal();
  if (target.id === "board" && byId("q") === document.activeElement) {
    byId("board-status").textContent = byId("found").firstChild.textContent;
  }
});

// A live update can replace the form between a keystroke and its search.
document.addEventListener("htmx:afterSettle", ({ target }) => {
  const form = byId("search");
  if (target.id === "board" && form && form.q.value !== form.dataset.searched) form.requestSubmit();
});

// A click on the backdrop lands on the dialog itself, outside its box.
document.addEventListener("click", ({ target, clientX, clientY }) => {
  if (target.id !== "tests") return;
  const { left, right, top, bottom } = target.getBoundingClientRect();
  if (clientX < left || clientX > right || clientY < top || clientY > bottom) target.close();
});
