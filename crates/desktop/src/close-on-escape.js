// Runs in the quick prompt. A menu in the page that takes Escape stops it before it gets here.
addEventListener("keydown", (event) => {
  if (event.key === "Escape" && !event.isComposing && !document.querySelector("dialog[open]")) open("antiphon:close");
});
