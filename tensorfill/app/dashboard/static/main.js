// Which page answers which address.

import { jobPage } from "./job/page.js";
import { comparePage } from "./jobs/compare.js";
import { listPage } from "./jobs/list.js";
import { account } from "./lib/account.js";
import { ignoreSecondClicks } from "./lib/icons.js";
import { startRouter } from "./lib/router.js";
import { themeButton } from "./lib/theme.js";
import { acceptDrops } from "./start/dropzone.js";
import { startPage } from "./start/page.js";

document.querySelector(".masthead").append(account(), themeButton());
ignoreSecondClicks();
acceptDrops();
startRouter([
  [/^\/$/, listPage],
  [/^\/new$/, startPage],
  [/^\/compare$/, comparePage],
  [/^\/jobs\/([^/]+)$/, jobPage],
]);
