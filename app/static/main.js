// Starts the page. Each view attaches itself to the document and to the state when imported.

import { learnAboutServer } from "./server/about.js";
import "./sources.js";
import { perform } from "./tasks.js";
import "./views/downloads.js";
import "./views/find.js";
import "./views/model.js";
import "./views/mouth.js";
import "./views/practise.js";
import "./views/ribbon.js";
import "./views/summary.js";
import "./views/tabs.js";
import "./views/timeline.js";

perform("Connecting…", learnAboutServer);
