const filters = ["cause", "object"].map((id) => document.getElementById(id));
const cards = [...document.querySelectorAll("article")];

function applyFilters() {
  for (const card of cards) {
    card.hidden = filters.some((filter) => filter.value && filter.value !== card.dataset[filter.id]);
  }
  document.getElementById("shown").value = cards.filter((card) => !card.hidden).length;
}

document.addEventListener("change", applyFilters);
document.addEventListener("click", ({ target }) => {
  if (target.matches(".clip")) target.classList.toggle("large");
  if (target.dataset.show) {
    [filters[0].value, filters[1].value] = [target.dataset.show, ""];
    applyFilters();
  }
});
