import "../theme.css";
import { render } from "preact";
import { browserTimeZone, describeMoment } from "../client/time";
import { lex } from "../widgets/markdown/lex";
import { App } from "./App";
import "./page.css";
import { Session } from "./session";

render(<App session={new Session()} />, document.getElementById("app")!);

// The first date and the first Markdown are slow, so each gets a task of its own while the first requests are out.
setTimeout(() => describeMoment(Date.now(), browserTimeZone()));
setTimeout(() => lex("A **b** `c` [d](e)\n\n- f\n- g\n\n| h |\n|-|\n| i |"));
