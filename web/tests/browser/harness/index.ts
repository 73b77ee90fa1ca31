// Everything here belongs to the test that starts it, and ends with that test.

export { startModel } from "./model";
export { startNetwork } from "./network";
export { expectAccessible, openApp, openTab } from "./page";
export { startServer } from "./server";
export { overlayIn, startSite } from "./site";
