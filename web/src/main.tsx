import { render } from "preact";
import { App } from "./App";
import { keepSession } from "./state/session";
import "./styles/tokens.css";
import "./styles/base.css";
import "./styles/layout.css";
import "./styles/controls.css";
import "./styles/content.css";
import "./styles/tables.css";
import "./styles/plots.css";

keepSession();
render(<App />, document.body);
