// Web globals that need no host. The engine itself has `DOMException`, `atob`, `btoa` and `performance`.

import "core-js/stable/url/index.js";
import "core-js/stable/url-search-params/index.js";
import "core-js/stable/structured-clone.js";
import "web-streams-polyfill/polyfill";
import { TextDecoder, TextDecoderStream, TextEncoder, TextEncoderStream } from "@exodus/bytes/encoding-lite.js";
import { Event, EventTarget, setErrorHandler, setWarningHandler } from "event-target-shim";
import { Headers } from "headers-polyfill";
import { refuseLocales } from "../locale.js";

refuseLocales();
setErrorHandler((error) => console.error("an event listener failed:", error));
setWarningHandler(() => {});
Object.assign(globalThis, { TextDecoder, TextDecoderStream, TextEncoder, TextEncoderStream, Event, EventTarget });
Object.assign(globalThis, { Headers, self: globalThis });
