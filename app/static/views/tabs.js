// Chooses the feature, and keeps it in the address, so that each has a link.

import { $ } from "../dom.js";
import { update, watch } from "../state.js";

const tabs = [...$("tabs").children];

for (const [index, tab] of tabs.entries()) {
  tab.onclick = () => update({ feature: tab.value });
  tab.onkeydown = (event) => {
    const place = { ArrowLeft: index - 1, ArrowRight: (index + 1) % tabs.length, Home: 0, End: -1 }[event.key];
    if (place === undefined || event.altKey || event.metaKey) return;
    event.preventDefault();
    tabs.at(place).focus();
    tabs.at(place).click();
  };
}

const followAddress = () => tabs.find((tab) => `#${tab.value}` === location.hash)?.click();
addEventListener("hashchange", followAddress);
followAddress();

watch(["feature"], ({ feature }) => {
  for (const tab of tabs) {
    tab.setAttribute("aria-selected", tab.value === feature);
    tab.tabIndex = tab.value === feature ? 0 : -1;
  }
  for (const part of document.querySelectorAll("[data-in]"))
    part.hidden = !part.dataset.in.split(" ").includes(feature);
  $("panel").setAttribute("aria-labelledby", `tab-${feature}`);
  $("panel").dataset.feature = feature;
  history.replaceState(null, "", feature === tabs[0].value ? location.pathname : `#${feature}`);
});
