import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  { languageOptions: { globals: globals.node }, rules: { eqeqeq: "error", "prefer-const": "error" } },
  // Functions that are handed to a page run in the browser.
  { files: ["**/browser/**", "**/support/browser.js"], languageOptions: { globals: globals.browser } },
];
