import "./styles/main.css";
import { render } from "preact";
import { App } from "./app.tsx";
import { restoreSession } from "./state/session.ts";

await restoreSession();
render(<App />, document.getElementById("app") as HTMLElement);
