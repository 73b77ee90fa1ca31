import "../theme.css";
import { render } from "preact";
import { App } from "./App";
import "./page.css";
import { Session } from "./session";

render(<App session={new Session()} />, document.getElementById("app")!);
