import "../theme.css";
import { render } from "preact";
import "../app/page.css";
import { framedBy, ownWindow } from "./host";
import { Overlay } from "./Overlay";
import { OverlaySession } from "./session";

const site = new URLSearchParams(location.search).get("site");
void (site && parent !== window ? framedBy(site) : ownWindow()).then((host) => {
  document.title = host.title;
  render(<Overlay host={host} session={new OverlaySession(host)} />, document.getElementById("app")!);
});
