// First, so that the sheets of the pages come after the shared ones.
import "./styles/index.css";
import { render } from "preact";
import { App } from "./app/App";
import { watchForToken } from "./app/session";

watchForToken();
render(<App />, document.body);
