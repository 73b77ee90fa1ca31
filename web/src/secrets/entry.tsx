import "../theme.css";
import { render } from "preact";
import { EntryView } from "./EntryView";
import { arrive } from "./visit";

// Opening a second link in this tab changes only the fragment.
addEventListener("hashchange", () => location.reload());
render(<EntryView arrival={arrive()} />, document.querySelector("main")!);
