import { render } from "preact";
import { App } from "./app/App";
import { watchForToken } from "./app/session";
import "./styles/index.css";

watchForToken();
render(<App />, document.body);
