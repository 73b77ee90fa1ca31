import "../theme.css";
import { render } from "preact";

render(<h1>Antiphon</h1>, document.getElementById("app")!);
