// Fits the page to the model. One with its own labels has no IPA and no mouth shapes, and takes no ordinary text.

import { $ } from "../dom.js";
import { hasOwnLabels, update, watch } from "../state.js";

$("alphabet").onchange = ({ target }) => update({ alphabet: target.value });

watch(["server"], () => {
  for (const part of document.querySelectorAll("[data-labels]")) {
    part.toggleAttribute("hidden", (part.dataset.labels === "own") !== hasOwnLabels());
  }
  if (hasOwnLabels()) $("sentence").defaultValue = $("keywords").defaultValue = "";
});

watch(["model"], ({ model }) => {
  if (!model) return;
  $("model").textContent = `${model.name}, on ${model.device.toUpperCase()}`;
  for (const list of document.querySelectorAll(".labels")) list.textContent = model.labels.join(" ");
});
