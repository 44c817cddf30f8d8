// Practise: scores the recording against a sentence.

import { hear } from "../audio/player.js";
import { $, count, element, fill, percent, span } from "../dom.js";
import { post } from "../server/http.js";
import { hasOwnLabels, spell, state, update, watch } from "../state.js";
import { Mistake, perform } from "../tasks.js";

const GRADES = [
  { name: "good", sign: "✓", least: 0.8 },
  { name: "unsure", sign: "?", least: 0.5 },
  { name: "poor", sign: "✕", least: 0 },
];

export const typedSentence = () => $("sentence").value.trim();

export const score = () => perform("Scoring…", align);

async function align(task) {
  if (!typedSentence()) throw new Mistake("Type what is said first.");
  if (!state.file) throw new Mistake("There is nothing to score yet: record, open a file or use the sample.");
  const options = [[hasOwnLabels() ? "phonemes" : "text", typedSentence()]];
  update({ alignment: await post("v1/align", state.file, options, task) });
}

const gradeOf = (score) => GRADES.find(({ least }) => Math.round(100 * score) >= 100 * least);

// A word's own score is a mean, in which one wrong sound can hide.
const gradeOfWord = ({ phonemes }) => gradeOf(phonemes.reduce((least, { score }) => Math.min(least, score), 1));

function sign({ name, sign }) {
  const made = span(`sign ${name}`, sign);
  made.setAttribute("role", "img");
  made.setAttribute("aria-label", name);
  return made;
}

function phonemeCell({ phoneme, score, heard }) {
  const grade = gradeOf(score);
  const instead = heard === null ? "not said" : heard !== phoneme && `heard ${spell(heard)}`;
  return span(
    `sound ${grade.name}`,
    span("symbol", spell(phoneme)),
    span("score", grade !== GRADES[0] && sign(grade), percent(score)),
    instead && span("heard", instead),
  );
}

function wordCard(word) {
  const grade = gradeOfWord(word);
  const card = element(
    "button",
    { className: `word ${grade.name}`, onclick: () => hear(word) },
    span("heading", sign(grade), element("bdi", {}, word.word), span("score", percent(word.score))),
    span("sounds", ...word.phonemes.map(phonemeCell)),
    word.inserted.length && span("heard", `also heard ${word.inserted.map(spell).join(" ")}`),
  );
  return element("li", {}, card);
}

function verdict({ score, words }) {
  const weak = words.filter((word) => gradeOfWord(word) !== GRADES[0]).length;
  const advice = weak ? `${count(weak, "word")} to work on.` : "Every expected sound was good.";
  return [element("strong", {}, percent(score)), ` ${advice}`];
}

$("sentence-form").onsubmit = (event) => {
  event.preventDefault();
  score();
};
$("sentence").onkeydown = (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  event.target.form.requestSubmit();
};

fill($("grades"), [
  ...GRADES.map((grade, i) =>
    span(
      "",
      sign(grade),
      ` ${grade.name}, ${grade.least ? `from ${percent(grade.least)}` : `under ${percent(GRADES[i - 1].least)}`}`,
    ),
  ),
  span("", "A word is marked by its weakest phoneme. Select one to hear it."),
]);

watch(["alignment", "alphabet"], ({ alignment }) => {
  $("no-scores").hidden = Boolean(alignment);
  $("grades").hidden = !alignment;
  fill($("verdict"), alignment ? verdict(alignment) : []);
  fill($("words"), alignment?.words.map(wordCard) ?? []);
});
